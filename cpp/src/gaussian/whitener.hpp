#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "gaussian/covariance.hpp"
#include "gaussian/triangle.hpp"
#include "gaussian/woodbury.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// A square W with W'W = C^-1 on the kept columns of a covariance C: diagonal, lower triangular or
/// a `Woodbury`, as C is diagonal, packed or of low rank. Rows and columns of dropped features are
/// zero, so scoring needs no gather.
class Whitener {
 public:
  /// Empty if the kept columns are not positive definite.
  static std::optional<Whitener> of(CovarianceView covariance,
                                    const std::vector<std::size_t>& dropped, TaskRunner& runner);

  static std::optional<Whitener> of(std::optional<Woodbury> woodbury);

  /// Null for the other forms.
  [[nodiscard]] const Woodbury* woodbury() const { return woodbury_.get(); }
  /// In the layout of `Affine::matrix`.
  [[nodiscard]] const Buffer& matrix() const;
  /// Appends W's diagonal, or its lower triangle row after row. Not for a `Woodbury`.
  void append_entries(std::vector<double>& entries) const;
  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  /// The lengths of W's columns: one over each feature's deviation given all the others. For a
  /// `Woodbury`, upper bounds on them.
  [[nodiscard]] const VectorXd& gains() const { return gains_; }

  /// W * columns.
  [[nodiscard]] MatrixXd apply(const MatrixXd& columns, TaskRunner& runner) const;
  /// W' * columns.
  [[nodiscard]] MatrixXd apply_transposed(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] Solved solve(const MatrixXd& columns, TaskRunner& runner) const;

 private:
  Whitener() = default;
  static std::optional<Whitener> of_diagonal(CovarianceView covariance,
                                             const std::vector<std::size_t>& dropped);

  // One of these three is set.
  Buffer diagonal_;
  Triangle triangle_;
  std::shared_ptr<const Woodbury> woodbury_;

  VectorXd gains_;
  double log_determinant_ = 0;
};

}  // namespace discriminant::detail
