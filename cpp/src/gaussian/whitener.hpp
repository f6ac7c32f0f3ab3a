#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "gaussian/cholesky.hpp"
#include "gaussian/covariance.hpp"
#include "gaussian/woodbury.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// A whitening matrix: a square W with W'W = C^-1 on the kept columns of a covariance C. It is
/// diagonal if C is, lower triangular if C is packed, and a `Woodbury` if C is in low-rank form.
/// The rows and columns of dropped features are zero, so scoring need not skip them.
class Whitener {
 public:
  /// Empty if the kept columns are not positive definite.
  static std::optional<Whitener> of(CovarianceView covariance,
                                    const std::vector<std::size_t>& dropped, TaskRunner& runner);

  static std::optional<Whitener> of(std::optional<Woodbury> woodbury);
  /// Empty unless this W is finite, has a positive diagonal on the kept columns, and is zero on the
  /// others.
  static std::optional<Whitener> of(Triangle triangle, const std::vector<std::size_t>& dropped);

  /// Null unless the covariance is in low-rank form.
  [[nodiscard]] const Woodbury* woodbury() const { return woodbury_.get(); }
  /// W if it is triangular; of order 0 for the other forms.
  [[nodiscard]] const Triangle& triangle() const { return triangle_; }
  /// W in the layout of `Affine::matrix`; for a `Woodbury`, only its diagonal part.
  [[nodiscard]] const Buffer& matrix() const;
  /// Appends W's diagonal, or its lower triangle row after row. Not for a `Woodbury`.
  void append_entries(std::vector<double>& entries) const;
  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  /// The norms of W's columns, sqrt((C^-1)_jj): the reciprocal of each feature's standard deviation
  /// given all the others, and 0 for a dropped one. For a `Woodbury` they are upper bounds.
  [[nodiscard]] const VectorXd& root_precisions() const { return root_precisions_; }

  /// W * columns.
  [[nodiscard]] MatrixXd apply(const MatrixXd& columns, TaskRunner& runner) const;
  /// W' * columns.
  [[nodiscard]] MatrixXd apply_transposed(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] Solved solve(const MatrixXd& columns, TaskRunner& runner) const;

 private:
  Whitener() = default;
  static std::optional<Whitener> of_diagonal(CovarianceView covariance,
                                             const std::vector<std::size_t>& dropped);

  // Exactly one of these three is in use.
  Buffer diagonal_;
  Triangle triangle_;
  std::shared_ptr<const Woodbury> woodbury_;

  VectorXd root_precisions_;
  double log_determinant_ = 0;
};

}  // namespace discriminant::detail
