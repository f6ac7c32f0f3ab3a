#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "gaussian/covariance.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// For each variance v, a power of two s with s^2 v near 1, so that scaling is exact; 0 where v
/// is 0.
VectorXd unit_scales(const VectorXd& variances);

/// Blocked Cholesky elimination of a packed, full covariance, in any order of columns.
///
/// It works on the covariance scaled to variances near 1 by exact powers of two. A column that is
/// left out or has no variance gets scale 0; one that is left out also gets a unit diagonal.
class Cholesky {
 public:
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Square = Eigen::Map<RowMajor, 0, Eigen::OuterStride<>>;

  Cholesky(CovarianceView covariance, const std::vector<std::size_t>& left_out, TaskRunner& runner);

  [[nodiscard]] const VectorXd& scales() const { return scales_; }
  /// The diagonal of the Schur complement: each scaled column's variance given the columns
  /// eliminated so far, and 0 for those columns themselves.
  [[nodiscard]] const VectorXd& remaining() const { return remaining_; }

  /// Eliminates a column whose remaining variance is positive, and returns its row of the factor.
  Eigen::Map<const VectorXd> eliminate(Index column);

  /// After eliminating every column in order: the inverse of the lower triangular factor.
  Square invert();

 private:
  Square square(Buffer& buffer) const;
  void update_trailing();

  TaskRunner& runner_;
  Index features_;
  std::size_t stride_;
  VectorXd scales_;
  VectorXd remaining_;
  VectorXd pending_;  // 1 for a column not yet eliminated, else 0
  Buffer work_;       // upper triangle of the Schur complement, as of the last update
  Buffer factor_;     // one row per eliminated column
  Index eliminated_ = 0;
  Index applied_ = 0;        // rows of the factor already subtracted from `work_`
  Index first_pending_ = 0;  // all columns before this one are eliminated
};

/// A lower triangular matrix, in the layout of `Affine::matrix`.
class Triangle {
 public:
  Triangle() = default;
  /// A zero matrix.
  Triangle(Index order, TaskRunner& runner);

  [[nodiscard]] Index order() const { return order_; }
  [[nodiscard]] const Buffer& entries() const { return entries_; }
  double& operator()(Index i, Index j) { return entries_[triangular_position(size(i), size(j))]; }
  double operator()(Index i, Index j) const {
    return entries_[triangular_position(size(i), size(j))];
  }

  /// The leading block of this order, padded with zeros if that is larger than this matrix.
  [[nodiscard]] Triangle top_left(Index order, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply_transposed(const MatrixXd& columns, TaskRunner& runner) const;

  // The next three allocate nothing. Their vectors are padded with zeros to `padded(order())`.

  /// out = this * x.
  void multiply(const VectorXd& x, VectorXd& out) const;
  /// out = this' * x.
  void multiply_transposed(const VectorXd& x, VectorXd& out) const;
  /// Becomes the inverse Cholesky factor of a matrix in the layout of a full scatter, which it
  /// overwrites, and writes the squared norms of its own columns. False if the matrix is not
  /// positive definite. Unlike `InverseFactor::of`, it neither scales the matrix nor uses threads.
  [[nodiscard]] bool assign_inverse_factor(double* square, VectorXd& squared_column_norms);

 private:
  friend class RankOneUpdate;
  using Panel = Eigen::Map<const Eigen::Matrix<double, panel, Eigen::Dynamic>>;

  /// The panel that begins at row `first`, with its padding.
  [[nodiscard]] Panel panel_from(Index first) const {
    return {&entries_[triangular_size(size(first) / panel)], index(panel), first + index(panel)};
  }
  [[nodiscard]] bool invert_panel(double* square, Index top, const Kernels& table);
  [[nodiscard]] Eigen::Map<const MatrixXd, 0, Eigen::OuterStride<>> rows_from(Index first) const;

  Index order_ = 0;
  Buffer entries_;
};

/// The inverse W of a packed matrix C's lower Cholesky factor, so that W'W = C^-1. The rows and
/// columns that are left out are zero.
struct InverseFactor {
  Triangle triangle;
  VectorXd root_precisions;  ///< the norms of W's columns, sqrt((C^-1)_jj)
  double log_determinant;    ///< log det C

  /// Empty unless C is positive definite on the columns that are not left out.
  static std::optional<InverseFactor> of(CovarianceView covariance,
                                         const std::vector<std::size_t>& left_out,
                                         TaskRunner& runner);
};

/// Rank-one update or downdate of an inverse Cholesky factor W, with W'W = C^-1, in O(d^2) steps.
/// It owns the workspace, so only its constructor allocates.
class RankOneUpdate {
 public:
  explicit RankOneUpdate(Index order);

  /// Given z = W r and a `sign` of 1 or -1, turns W into the factor of scale * (C + sign r r').
  /// Writes the squared norms of the new W's columns, and turns each column W v of `whitened` into
  /// the new W times v. All vectors are padded with zeros.
  ///
  /// Returns 1 + sign z'z, the ratio of det(C + sign r r') to det C. If that is not positive, the
  /// results are meaningless.
  double apply(const VectorXd& z, double sign, double scale, Triangle& factor,
               VectorXd& squared_column_norms, MatrixXd& whitened);

 private:
  VectorXd row_scales_;
  VectorXd multipliers_;
  VectorXd column_sums_;
};

}  // namespace discriminant::detail
