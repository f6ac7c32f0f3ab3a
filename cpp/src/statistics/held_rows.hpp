#pragma once

#include <cstddef>
#include <memory>

#include "support/buffer.hpp"

namespace discriminant::detail {

/// Rows whose Gram matrix is a scatter, `row_stride(features)` doubles apart. Copies share them
/// until one changes, so statistics and the models solved from them keep the rows once.
class HeldRows {
 public:
  explicit HeldRows(std::size_t features) : stride_(row_stride(features)) {}

  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] std::size_t count() const { return cells_ ? cells_->size() / stride_ : 0; }
  [[nodiscard]] const double* row(std::size_t i) const { return &(*cells_)[i * stride_]; }
  [[nodiscard]] bool shares_with(const HeldRows& other) const { return cells_ == other.cells_; }

  /// After this, that many rows can be added without allocating.
  void reserve(std::size_t more);
  /// Adds rows of zeros, and returns the first.
  double* grow(std::size_t more);
  void drop_last();
  void scale(double factor);
  void zero_column(std::size_t j);

 private:
  std::size_t stride_;
  std::shared_ptr<Buffer> cells_;
};

}  // namespace discriminant::detail
