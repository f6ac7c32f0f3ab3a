#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "discriminant/execution.hpp"
#include "discriminant/table.hpp"
#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// Owns a `Screen`, a model's coefficients in single precision, and the memory that it points into.
/// It is empty if the model cannot be screened.
class Float32Layout {
 public:
  Float32Layout() = default;
  Float32Layout(const Map& map, const Rule& rule);
  Float32Layout(const Float32Layout&) = delete;
  Float32Layout& operator=(const Float32Layout&) = delete;
  Float32Layout(Float32Layout&&) = default;
  Float32Layout& operator=(Float32Layout&&) = default;
  ~Float32Layout() = default;

  /// Whether screening saves enough per row for the model to keep a screen.
  static bool is_worth_keeping(const Map& map);
  /// If not, whether this batch is large enough to pay for a temporary one.
  static bool is_worth_making(const Map& map, const Table& rows);

  [[nodiscard]] const Screen* for_tiles() const { return functions_.empty() ? nullptr : &screen_; }
  /// Null unless screening speeds up a single row, which it does only where the double-precision
  /// factors do not fit in the L1 cache.
  [[nodiscard]] const Screen* for_one_row() const {
    constexpr std::size_t cached_entries = 2048;
    const bool pays = screen_.map.shape == Shape::triangular && matrices_.size() > cached_entries;
    return pays ? &screen_ : nullptr;
  }

 private:
  void list_by_output(const Map& map);
  void find_units(const Map& map);
  void convert_function(const Map& map, std::size_t f);

  Buffer units_;
  Float32Buffer matrices_;
  Float32Buffer by_output_;
  Float32Buffer offsets_;
  std::vector<float> class_offsets_;
  std::vector<AffineOf<float>> functions_;
  Screen screen_{};
};

struct Scorer;

/// Receives the classes of rows [first, first + count).
using ClassSink =
    std::function<void(std::size_t first, std::size_t count, const std::int32_t* classes)>;

/// Gives every row the class that `choose_tiles` would: by the single-precision screen where that
/// is certain, and otherwise in double precision. Returns the number of rows that the screen
/// decided. Returns nothing if there is no screen for these rows, or if a row cannot be scored; the
/// caller then takes the ordinary path, which raises the error.
std::optional<std::size_t> choose_by_screening(const Scorer& scorer, const Table& rows,
                                               const Execution& execution, const ClassSink& sink);

}  // namespace discriminant::detail
