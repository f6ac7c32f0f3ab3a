#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "support/buffer.hpp"

namespace discriminant::detail {

/// Rows whose Gram matrix is a scatter, `row_stride(features)` doubles apart.
///
/// Copies share their storage, so statistics and the models solved from them keep the rows once.
/// Each copy sees only its own `count()` rows. The first copy to append takes the spare capacity,
/// so a stream never copies its earlier rows; any other change is made on a private copy.
class HeldRows {
 public:
  explicit HeldRows(std::size_t features) : features_(features), stride_(row_stride(features)) {}

  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const double* row(std::size_t i) const { return storage_->cells + (i * stride_); }
  /// Whether these are the very same rows.
  [[nodiscard]] bool shares_with(const HeldRows& other) const {
    return storage_ == other.storage_ && count_ == other.count_;
  }

  /// After this, that many rows can be added without allocating, unless a copy appends first.
  void reserve(std::size_t more);
  /// Adds rows whose features are yet to be written, and returns the first.
  double* grow(std::size_t more);
  /// Adds the other's rows, each times a factor.
  void append(const HeldRows& other, double factor);
  void keep_first(std::size_t rows);
  /// After this, the changes below do not allocate.
  void unshare();
  void scale(double factor);
  void zero_column(std::size_t j);
  /// Removes the rows that are below the rounding of these sums of squares, one for each column.
  void release_negligible(const double* square_sums);

 private:
  struct Storage {
    explicit Storage(std::size_t rows, std::size_t stride);
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage();

    /// Not cleared, so that the threads that fill them are the first to touch them.
    double* cells;
    std::size_t capacity;  // in rows
    /// The rows that the longest copy has.
    std::atomic<std::size_t> used{0};
  };

  void reallocate(std::size_t more);
  [[nodiscard]] double* own_row(std::size_t i) { return storage_->cells + (i * stride_); }

  std::size_t features_;
  std::size_t stride_;
  std::size_t count_ = 0;
  std::shared_ptr<Storage> storage_;
};

/// Tells which rows can be left out of a Gram matrix. Together they may take no more from any
/// diagonal entry than its rounding error, which then also bounds the change in the other entries.
class RoundingAllowance {
 public:
  RoundingAllowance(const double* diagonal, std::size_t features)
      : diagonal_(diagonal), features_(features) {}

  /// Whether a row, times a factor, still fits in the allowance. If so, it is charged to it.
  bool admits(const double* row, double factor);

 private:
  const double* diagonal_;
  std::size_t features_;
  std::vector<double> spent_;  // empty until a row is admitted
};

}  // namespace discriminant::detail
