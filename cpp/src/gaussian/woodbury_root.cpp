// The square root W of a `Woodbury`. Scores need only W'W, and projections need W itself.

#include "gaussian/woodbury.hpp"

namespace discriminant::detail {

// Outside the dense columns, W = (I - U' A' (I + A')^-1 A U) diag(g), as Andrews (1968) found for
// the Kalman filter. The stack's first entries are A U g r.
MatrixXd Woodbury::apply(const MatrixXd& columns, TaskRunner& runner) const {
  const Index rank = factor_.rank();
  const MatrixXd stacked = stack(columns, runner);
  MatrixXd solved = stacked.topRows(rank).transpose();
  for (Index i = rank - 1; i >= 0; --i) {
    runner.checkpoint();
    solved.col(i) /= 1 + triangle_(i, i);
    for (Index j = 0; j < i; ++j) solved.col(j) -= triangle_(i, j) * solved.col(i);
  }
  MatrixXd padded_solved = MatrixXd::Zero(stacked.rows(), stacked.cols());
  padded_solved.topRows(rank) = solved.transpose();
  MatrixXd result = factor_.transposed_times(
      triangle_.apply_transposed(padded_solved, runner).topRows(rank), runner);
  result = g().asDiagonal() * (columns - result);
  result(dense_, Eigen::indexing::all) = stacked.bottomRows(index(dense_.size()));
  return result;
}

MatrixXd Woodbury::apply_transposed(const MatrixXd& columns, TaskRunner& runner) const {
  const Index rank = factor_.rank();
  const Index count = index(dense_.size());
  MatrixXd stacked = MatrixXd::Zero(triangle_.order(), columns.cols());
  stacked.topRows(rank) = factor_.times(g().asDiagonal() * columns, runner);
  MatrixXd solved = triangle_.apply(stacked, runner).topRows(rank).transpose();
  for (Index i = 0; i < rank; ++i) {
    runner.checkpoint();
    for (Index j = 0; j < i; ++j) solved.col(i) -= triangle_(i, j) * solved.col(j);
    solved.col(i) /= 1 + triangle_(i, i);
  }
  stacked.topRows(rank) = -solved.transpose();
  stacked.bottomRows(count) = columns(dense_, Eigen::indexing::all);
  stacked = triangle_.apply_transposed(stacked, runner);
  MatrixXd result = factor_.transposed_times(stacked.topRows(rank), runner);
  result = g().asDiagonal() * (columns + (g().asDiagonal() * result));
  result(dense_, Eigen::indexing::all) = stacked.bottomRows(count);
  return result;
}

}  // namespace discriminant::detail
