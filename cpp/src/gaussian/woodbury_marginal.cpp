// A `Woodbury` for some of its columns, without a pass over the others.

#include <algorithm>
#include <cmath>
#include <iterator>

#include "gaussian/woodbury.hpp"

namespace discriminant::detail {

// Each of the three ways to A is the quickest for its number of columns.
std::optional<Woodbury> Woodbury::without(const std::vector<std::size_t>& columns,
                                          const LowRank& covariance,
                                          const std::function<MatrixXd()>& whole_gram,
                                          TaskRunner& runner) const {
  constexpr Index rows_per_update = 24;
  Woodbury part(factor_);
  part.diagonal_ = diagonal_;
  part.typical_length_ = typical_length_;
  part.diagonal_log_determinant_ = diagonal_log_determinant_;
  for (const std::size_t j : columns) {
    if (std::exchange(part.diagonal_[j], 0.0) > 0)
      part.diagonal_log_determinant_ -= std::log(covariance.diagonal[index(j)]);
  }
  std::set_difference(dense_.begin(), dense_.end(), columns.begin(), columns.end(),
                      std::back_inserter(part.dense_));

  bool factored = false;
  if (index(columns.size()) <= 1 + (rank() / rows_per_update)) {
    part.inner_log_determinant_ = inner_log_determinant_;
    part.triangle_ = triangle_.top_left(rank(), runner);
    const MatrixXd lost = scaled_columns(columns);
    factored = true;
    for (Index a = 0; factored && a < lost.rows(); ++a) {
      runner.checkpoint();
      factored = part.remove_from_inner(lost.row(a));
    }
  } else if (2 * index(columns.size()) <= factor_.features()) {
    const MatrixXd lost = scaled_columns(columns);
    factored = part.factor_inner(whole_gram() - inner_products(lost, lost, runner), runner);
  }
  if (!(factored || part.factor_inner(part.gram(runner), runner)) ||
      !part.add_dense_columns(covariance, runner)) {
    return std::nullopt;
  }
  return part;
}

MatrixXd Woodbury::scaled_columns(const std::vector<std::size_t>& features) const {
  const ScaledRows v = factor_.scaled_rows();
  MatrixXd picked(index(features.size()), rank());
  for (std::size_t i = 0; i < v.count; ++i) {
    double* out = picked.col(index(i)).data();
    for (const std::size_t j : features) *out++ = v.rows[i][j] * v.roots[i] * diagonal_[j];
  }
  return picked;
}

MatrixXd Woodbury::row_products(const MatrixXd& columns, const std::vector<std::size_t>& features,
                                TaskRunner& runner) const {
  const MatrixXd picked =
      MatrixXd::NullaryExpr(index(features.size()), columns.cols(), [&](Index a, Index k) {
        return diagonal_[features[size(a)]] * columns(index(features[size(a)]), k);
      });
  return inner_products(scaled_columns(features), picked, runner);
}

}  // namespace discriminant::detail
