#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "support/buffer.hpp"

namespace discriminant::detail {

/// Rows whose Gram matrix is a scatter, `row_stride(features)` doubles apart. Copies share them
/// until one changes, so statistics and the models solved from them keep the rows once.
class HeldRows {
 public:
  explicit HeldRows(std::size_t features) : features_(features), stride_(row_stride(features)) {}

  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] std::size_t count() const { return cells_ ? cells_->size() / stride_ : 0; }
  [[nodiscard]] const double* row(std::size_t i) const { return &(*cells_)[i * stride_]; }
  [[nodiscard]] bool shares_with(const HeldRows& other) const { return cells_ == other.cells_; }

  /// After this, that many rows can be added without allocating.
  void reserve(std::size_t more);
  /// Adds rows whose features are yet to be written, and returns the first.
  double* grow(std::size_t more);
  void keep_first(std::size_t rows);
  void scale(double factor);
  void zero_column(std::size_t j);

 private:
  /// Leaves new cells as they are, so that the threads that fill them are the first to touch them.
  template <class T>
  struct Uncleared : CacheAligned<T> {
    template <class U>
    struct rebind {  // NOLINT(readability-identifier-naming): as allocators call it
      using other = Uncleared<U>;
    };
    void construct(T* /*cell*/) {}
  };
  using Cells = std::vector<double, Uncleared<double>>;

  std::size_t features_;
  std::size_t stride_;
  std::shared_ptr<Cells> cells_;
};

}  // namespace discriminant::detail
