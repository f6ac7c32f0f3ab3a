#pragma once

#include <cstddef>
#include <functional>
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

  /// That of the same covariance with more columns left out, which are ascending. For m of them it
  /// takes about m n^2 steps, where `of` takes d n^2. `whole_gram` gives `gram()` if that is
  /// needed.
  [[nodiscard]] std::optional<Woodbury> without(const std::vector<std::size_t>& columns,
                                                const LowRank& covariance,
                                                const std::function<MatrixXd()>& whole_gram,
                                                TaskRunner& runner) const;

  [[nodiscard]] Index rank() const { return factor_.rank(); }
  /// U U'.
  [[nodiscard]] MatrixXd gram(TaskRunner& runner) const;
  /// g, padded. It is zero for dropped and dense columns.
  [[nodiscard]] const Buffer& diagonal() const { return diagonal_; }
  /// Borrows from this.
  [[nodiscard]] Correction correction() const;
  /// Upper bounds on the lengths of W's columns.
  [[nodiscard]] VectorXd gains() const;
  [[nodiscard]] double log_determinant() const {
    return diagonal_log_determinant_ + inner_log_determinant_ + dense_log_determinant_;
  }
  [[nodiscard]] bool has_dense_columns() const { return !dense_.empty(); }
  /// The size of the terms in a typical row's distance.
  [[nodiscard]] double typical_length() const { return typical_length_; }

  /// For each column r, U g r.
  [[nodiscard]] MatrixXd row_products(const MatrixXd& columns, TaskRunner& runner) const;
  /// The part of that which comes from some of the features.
  [[nodiscard]] MatrixXd row_products(const MatrixXd& columns,
                                      const std::vector<std::size_t>& features,
                                      TaskRunner& runner) const;
  /// For each column r, the correction's stack times its triangle.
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
  /// Those columns of U, as rows.
  [[nodiscard]] MatrixXd scaled_columns(const std::vector<std::size_t>& features) const;
  // Each of these three returns false if its matrix is not positive definite, or nearly not.
  /// Sets A from U U'.
  bool factor_inner(MatrixXd gram, TaskRunner& runner);
  /// Updates A for the loss of a column u of U.
  bool remove_from_inner(const VectorXd& u);
  bool add_dense_columns(const LowRank& covariance, TaskRunner& runner);

  RowFactor factor_;
  Buffer diagonal_;
  std::vector<std::size_t> dense_;
  VectorXd dense_gains_;
  Triangle triangle_;  // A, and below it the rows for the dense columns
  // Of D outside the dense columns, of I + U U', and of the dense columns given the others.
  double diagonal_log_determinant_ = 0;
  double inner_log_determinant_ = 0;
  double dense_log_determinant_ = 0;
  double typical_length_ = 0;
};

}  // namespace discriminant::detail
