#pragma once

#include <vector>

#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// Coefficients narrowed to single precision: a `Screen` and the memory that it points into, or
/// nothing where a screen is not possible.
class Float32Layout {
 public:
  Float32Layout() = default;
  Float32Layout(const Map& map, const Rule& rule);
  Float32Layout(const Float32Layout&) = delete;
  Float32Layout& operator=(const Float32Layout&) = delete;
  Float32Layout(Float32Layout&&) = default;
  Float32Layout& operator=(Float32Layout&&) = default;
  ~Float32Layout() = default;

  /// Whether even a few rows gain by it.
  static bool is_worth_keeping(const Map& map);
  /// If not, whether these rows do.
  static bool is_worth_making(const Map& map, const Table& rows);

  [[nodiscard]] const Screen* for_tiles() const { return functions_.empty() ? nullptr : &screen_; }
  /// One row gains only where the factors outgrow the first-level cache in double precision.
  [[nodiscard]] const Screen* for_one_row() const {
    constexpr std::size_t cached_entries = 2048;
    const bool pays = screen_.map.shape == Shape::triangular && matrices_.size() > cached_entries;
    return pays ? &screen_ : nullptr;
  }

 private:
  void list_by_output(const Map& map);
  void find_units(const Map& map);
  void narrow_function(const Map& map, std::size_t f);

  Buffer units_;
  Float32Buffer matrices_;
  Float32Buffer by_output_;
  Float32Buffer offsets_;
  std::vector<float> handicaps_;
  std::vector<AffineOf<float>> functions_;
  Screen screen_{};
};

}  // namespace discriminant::detail
