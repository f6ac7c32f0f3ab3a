#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "support/buffer.hpp"

namespace discriminant::detail {

/// The low-rank form of a scatter: a matrix R of residual rows, with R'R = scatter. The rows are
/// `row_stride(features)` doubles apart.
///
/// Copies share their storage, so statistics and the models solved from them keep the rows only
/// once. Each copy sees only its own `count()` rows. The first copy to append takes the spare
/// capacity, so a stream never copies its earlier rows; any other change is copy-on-write.
class ResidualMatrix {
 public:
  explicit ResidualMatrix(std::size_t features)
      : features_(features), stride_(row_stride(features)) {}

  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const double* row(std::size_t i) const { return storage_->cells + (i * stride_); }
  /// Whether both have the same rows in the same storage.
  [[nodiscard]] bool shares_with(const ResidualMatrix& other) const {
    return storage_ == other.storage_ && count_ == other.count_;
  }

  /// After this, `more` rows can be added without allocating, unless a copy appends first.
  void reserve(std::size_t more);
  /// Appends `more` uninitialised rows, and returns a pointer to the first.
  double* grow(std::size_t more);
  /// Adds the other's rows, each times a factor.
  void append(const ResidualMatrix& other, double factor);
  void keep_first(std::size_t rows);
  /// Makes a private copy of shared storage. After this, the changes below do not allocate.
  void unshare();
  void scale(double factor);
  void zero_column(std::size_t j);
  /// Removes the rows whose contribution to R'R is below the rounding error of its diagonal,
  /// `square_sums`.
  void release_negligible(const double* square_sums);

 private:
  struct Storage {
    explicit Storage(std::size_t rows, std::size_t stride);
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage();

    /// Not zeroed, so that each page is first touched by the thread that fills it.
    double* cells;
    std::size_t capacity;  // in rows
    /// The row count of the longest copy that shares this storage.
    std::atomic<std::size_t> used{0};
  };

  void reallocate(std::size_t more);
  [[nodiscard]] double* own_row(std::size_t i) { return storage_->cells + (i * stride_); }

  std::size_t features_;
  std::size_t stride_;
  std::size_t count_ = 0;
  std::shared_ptr<Storage> storage_;
};

/// Decides which rows of R can be left out of R'R. Together they may remove no more from any
/// diagonal entry than its rounding error, which by the Cauchy-Schwarz inequality also bounds the
/// change in the other entries.
class RoundingAllowance {
 public:
  RoundingAllowance(const double* diagonal, std::size_t features)
      : diagonal_(diagonal), features_(features) {}

  /// Whether a row, times a factor, can still be left out. If so, its squares count against the
  /// allowance.
  bool admits(const double* row, double factor);

 private:
  const double* diagonal_;
  std::size_t features_;
  std::vector<double> spent_;  // empty until a row is admitted
};

}  // namespace discriminant::detail
