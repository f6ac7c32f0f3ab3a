#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "gaussian/cholesky.hpp"
#include "gaussian/covariance.hpp"

namespace discriminant::detail {

/// For each column r: C^-1 r, and r'C^-1 r.
struct Solved {
  MatrixXd columns;
  VectorXd squared_lengths;
};

/// Whitens for C = diag(D) + V'V by the Woodbury identity, so that only an n by n matrix is
/// factored, where V has n rows and d columns.
///
/// Let g = D^-1/2, U = V diag(g), and A be the inverse Cholesky factor of the capacitance matrix
/// I + U U'. Then r'C^-1 r = |g r|^2 - |A U g r|^2. This difference cancels badly in a column whose
/// D is zero or a tiny part of its variance. Such "dense" columns are left out of g, and are
/// whitened by an ordinary Cholesky factor of their covariance given the other columns. There are
/// at most n of them unless C is ill-conditioned.
///
/// The "stack" of r is the vector A U g r followed by those whitened dense columns.
class Woodbury {
 public:
  /// Empty if the kept columns are not positive definite.
  static std::optional<Woodbury> of(const LowRank& covariance,
                                    const std::vector<std::size_t>& dropped, TaskRunner& runner);

  /// The whitener of the same covariance with further `columns` (ascending) left out. For m columns
  /// it takes about m n^2 steps, where `of` takes d n^2. `whole_gram` must return `gram()`, and is
  /// called only if that is needed.
  [[nodiscard]] std::optional<Woodbury> without(const std::vector<std::size_t>& columns,
                                                const LowRank& covariance,
                                                const std::function<MatrixXd()>& whole_gram,
                                                TaskRunner& runner) const;

  [[nodiscard]] Index rank() const { return factor_.rank(); }
  /// U U'.
  [[nodiscard]] MatrixXd gram(TaskRunner& runner) const;
  /// g, padded. It is zero for dropped and dense columns.
  [[nodiscard]] const Buffer& diagonal() const { return diagonal_; }
  /// The low-rank part as the kernels take it. It points into this object.
  [[nodiscard]] Correction correction() const;
  /// Upper bounds on sqrt((C^-1)_jj).
  [[nodiscard]] VectorXd root_precisions() const;
  [[nodiscard]] double log_determinant() const {
    return diagonal_log_determinant_ + inner_log_determinant_ + dense_log_determinant_;
  }
  [[nodiscard]] bool has_dense_columns() const { return !dense_.empty(); }
  /// The expected |g r|^2 of a row from this distribution: the size of the terms that cancel in its
  /// distance.
  [[nodiscard]] double typical_squared_length() const { return typical_squared_length_; }
  /// tr(C^-1 V'V).
  [[nodiscard]] double low_rank_trace() const;

  /// For each column r, U g r.
  [[nodiscard]] MatrixXd row_products(const MatrixXd& columns, TaskRunner& runner) const;
  /// The same, summed over these features only.
  [[nodiscard]] MatrixXd row_products(const MatrixXd& columns,
                                      const std::vector<std::size_t>& features,
                                      TaskRunner& runner) const;
  /// For each column r, its stack.
  [[nodiscard]] MatrixXd stack(const MatrixXd& columns, TaskRunner& runner) const {
    return stack(columns, row_products(columns, runner), runner);
  }
  /// The same, given their `row_products`.
  [[nodiscard]] MatrixXd stack(const MatrixXd& columns, const MatrixXd& products,
                               TaskRunner& runner) const;
  /// r'C^-1 r, given r's stack.
  [[nodiscard]] double squared_length(const double* r, const VectorXd& stacked) const;
  [[nodiscard]] Solved solve(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply_transposed(const MatrixXd& columns, TaskRunner& runner) const;

 private:
  explicit Woodbury(RowFactor factor) : factor_(std::move(factor)) {}
  [[nodiscard]] Eigen::Map<const VectorXd> g() const {
    return {diagonal_.data(), factor_.features()};
  }
  /// These columns of U, transposed.
  [[nodiscard]] MatrixXd scaled_columns(const std::vector<std::size_t>& features) const;
  // Each of these three returns false if its matrix is not positive definite, or is nearly
  // singular.
  /// Computes A from `gram` = U U'.
  bool factor_inner(MatrixXd gram, TaskRunner& runner);
  /// Downdates A for the loss of some columns of U, which are the rows of `lost`.
  bool remove_from_inner(const MatrixXd& lost, TaskRunner& runner);
  bool add_dense_columns(const LowRank& covariance, TaskRunner& runner);

  RowFactor factor_;
  Buffer diagonal_;
  std::vector<std::size_t> dense_;
  VectorXd dense_root_precisions_;
  Triangle triangle_;  // A, and below it the rows for the dense columns
  // The three terms of log det C: from D outside the dense columns, from I + U U', and from the
  // dense columns given the others.
  double diagonal_log_determinant_ = 0;
  double inner_log_determinant_ = 0;
  double dense_log_determinant_ = 0;
  double typical_squared_length_ = 0;
};

}  // namespace discriminant::detail
