#pragma once

#include <cstddef>
#include <vector>

#include "gaussian/covariance.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// Exact powers of two that bring variances near 1, and 0 for a variance of 0.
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
  /// Each scaled column's variance given the columns eliminated so far; 0 for those themselves.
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
  Index applied_ = 0;        // rows of the factor that `work_` reflects
  Index first_pending_ = 0;  // no column before this one is pending
};

}  // namespace discriminant::detail
