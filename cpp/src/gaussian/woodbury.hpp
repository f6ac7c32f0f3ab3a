#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "gaussian/covariance.hpp"
#include "gaussian/triangle.hpp"

namespace discriminant::detail {

/// For each column r: C^-1 r, and r'C^-1 r.
struct Solved {
  MatrixXd columns;
  VectorXd squared_lengths;
};

/// A square W with W'W = C^-1 for C = diag(D) + V'V, from the products of V's rows.
///
/// With g = D^-1/2, U = V diag(g) and A'A = (I + U U')^-1, the squared length of W r is
/// |g r|^2 - |A U g r|^2. That cancels in a column whose D is a tiny part of its variance. Such
/// columns are no more than V's rows unless C is ill-conditioned, and are solved densely, given the
/// others. So are the kept columns where D is zero.
class Woodbury {
 public:
  /// Empty if the kept columns are not positive definite.
  static std::optional<Woodbury> of(const LowRank& covariance,
                                    const std::vector<std::size_t>& dropped, TaskRunner& runner);

  /// g, padded. It is zero for dropped and dense columns.
  [[nodiscard]] const Buffer& diagonal() const { return diagonal_; }
  /// Borrows from this.
  [[nodiscard]] Correction correction() const;
  /// Upper bounds on the lengths of W's columns.
  [[nodiscard]] VectorXd gains() const;
  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  [[nodiscard]] bool has_dense_columns() const { return !dense_.empty(); }
  /// The size of the terms in a typical row's distance.
  [[nodiscard]] double typical_length() const { return typical_length_; }

  /// For each column r, the correction's stack times its triangle.
  [[nodiscard]] MatrixXd stack(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] Solved solve(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply_transposed(const MatrixXd& columns, TaskRunner& runner) const;

 private:
  explicit Woodbury(RowFactor factor) : factor_(std::move(factor)) {}
  [[nodiscard]] Eigen::Map<const VectorXd> g() const {
    return {diagonal_.data(), factor_.features()};
  }
  bool add_dense_columns(const LowRank& covariance, TaskRunner& runner);

  RowFactor factor_;
  Buffer diagonal_;
  std::vector<std::size_t> dense_;
  VectorXd dense_gains_;
  Triangle triangle_;  // A, and below it the rows for the dense columns
  double log_determinant_ = 0;
  double typical_length_ = 0;
};

}  // namespace discriminant::detail
