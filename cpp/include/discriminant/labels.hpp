#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"

namespace discriminant::detail {
class LabelTable;
}

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// A borrowed column of labels of `width` bytes each, `stride` bytes apart.
struct Labels {
  const void* data = nullptr;
  std::size_t rows = 0;
  std::size_t width = 0;
  std::ptrdiff_t stride = 0;
};

/// A label encoder. It finds the distinct labels of a column by comparing their bytes, and looks up
/// a row's class on demand, so it takes no memory per row. The column must outlive the index.
class LabelIndex {
 public:
  /// Stops as soon as it has found more than `max_classes` distinct labels. The caller can detect
  /// that from the length of `first_rows()`.
  explicit LabelIndex(const Labels& labels, const Execution& execution = {});
  LabelIndex(const LabelIndex& other);
  LabelIndex(LabelIndex&& other) noexcept;
  LabelIndex& operator=(LabelIndex other) noexcept;
  ~LabelIndex();

  /// The row in which each distinct label first appears, ascending.
  [[nodiscard]] const std::vector<std::size_t>& first_rows() const;

  /// Gives label i of `first_rows()` the class `classes[i]`. Until then its class is i.
  void assign(const std::vector<std::int32_t>& classes);

  /// Writes the classes of rows [first, first + count), or -1 for a label that was not indexed.
  void read(std::size_t first, std::size_t count, std::int32_t* out) const;

 private:
  std::unique_ptr<detail::LabelTable> table_;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
