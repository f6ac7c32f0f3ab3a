#include "gaussian/woodbury.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>

namespace discriminant::detail {
namespace {

/// The threshold on the ratio of a variance to its part D, above which the column is treated as
/// dense (see `Woodbury`). Infinite if D is zero in more columns than V has rows, so that C is
/// singular.
double dense_ratio(const VectorXd& ratios, Index rank) {
  constexpr double tolerated = 1e3;
  std::vector<double> large;
  std::copy_if(ratios.begin(), ratios.end(), std::back_inserter(large),
               [](double ratio) { return ratio > tolerated; });
  if (index(large.size()) <= rank) return tolerated;
  // Any rank + 1 columns of V are linearly dependent, so C's condition number already exceeds the
  // ratio at this position, and that much cancellation has to be accepted.
  std::nth_element(large.begin(), large.begin() + rank, large.end(), std::greater<>());
  return tolerated * large[size(rank)];
}

std::optional<InverseFactor> inverse_factor_of(const MatrixXd& symmetric, TaskRunner& runner) {
  if (symmetric.size() == 0) return InverseFactor{Triangle(), VectorXd(), 0};
  if (!symmetric.allFinite()) return std::nullopt;
  const std::vector<double> entries = packed_entries(symmetric);
  return InverseFactor::of({entries.data(), {Form::full, size(symmetric.rows())}}, {}, runner);
}

}  // namespace

std::optional<Woodbury> Woodbury::of(const LowRank& covariance,
                                     const std::vector<std::size_t>& dropped, TaskRunner& runner) {
  VectorXd ratios = covariance.variances.cwiseQuotient(covariance.diagonal);
  for (const std::size_t j : dropped) ratios[index(j)] = -1;
  if (ratios.hasNaN()) return std::nullopt;  // 0 / 0: a constant column
  const double max_ratio = dense_ratio(ratios, covariance.factor.rank());
  if (!std::isfinite(max_ratio)) return std::nullopt;

  Woodbury whitener(covariance.factor);
  whitener.diagonal_.resize(padded(size(ratios.size())));
  for (Index j = 0; j < ratios.size(); ++j) {
    if (ratios[j] > max_ratio) {
      whitener.dense_.push_back(size(j));
      whitener.typical_squared_length_ += 1;
    } else if (ratios[j] >= 0) {
      whitener.diagonal_[size(j)] = 1 / std::sqrt(covariance.diagonal[j]);
      whitener.diagonal_log_determinant_ += std::log(covariance.diagonal[j]);
      whitener.typical_squared_length_ += ratios[j];
    }
  }
  const bool known = covariance.products.size() > 0 &&
                     ((whitener.g().array() > 0) == (covariance.diagonal.array() > 0)).all();
  if (!whitener.factor_inner(known ? covariance.products : whitener.gram(runner), runner) ||
      !whitener.add_dense_columns(covariance, runner)) {
    return std::nullopt;
  }
  return whitener;
}

MatrixXd Woodbury::gram(TaskRunner& runner) const {
  return gram_of(factor_.scaled_rows(), g(), runner);
}

bool Woodbury::factor_inner(MatrixXd gram, TaskRunner& runner) {
  gram.diagonal().array() += 1;
  std::optional<InverseFactor> inverse = inverse_factor_of(gram, runner);
  if (!inverse) return false;
  triangle_ = std::move(inverse->triangle);
  inner_log_determinant_ = inverse->log_determinant;
  return true;
}

bool Woodbury::remove_from_inner(const MatrixXd& lost, TaskRunner& runner) {
  constexpr double min_determinant_ratio = 1e-6;  // rounding errors grow by its reciprocal
  RankOneUpdate downdate(rank());
  VectorXd u = VectorXd::Zero(index(padded(size(rank()))));
  VectorXd z = u;
  VectorXd unused_norms = u;
  MatrixXd no_vectors;
  for (Index a = 0; a < lost.rows(); ++a) {
    runner.checkpoint();
    u.head(rank()) = lost.row(a);
    triangle_.multiply(u, z);
    const double ratio = downdate.apply(z, -1, 1, triangle_, unused_norms, no_vectors);
    if (!(ratio > min_determinant_ratio)) return false;
    inner_log_determinant_ += std::log(ratio);
  }
  return true;
}

// Let B be A times V's dense columns. Given the other columns, the dense ones have the covariance
// D + B'B and the mean B'A U g r. The rows added to the triangle whiten that conditional
// distribution.
bool Woodbury::add_dense_columns(const LowRank& covariance, TaskRunner& runner) {
  if (dense_.empty()) return true;
  const Index rank = factor_.rank();
  const Index count = index(dense_.size());
  MatrixXd b(rank, count);
  for (Index c = 0; c < count; ++c) b.col(c) = factor_.column(index(dense_[size(c)]));
  b = triangle_.apply(b, runner);
  MatrixXd given = inner_products(b, b, runner);
  given.diagonal() += covariance.diagonal(dense_);
  const std::optional<InverseFactor> own = inverse_factor_of(given, runner);
  if (!own) return false;
  const MatrixXd coefficients =
      own->triangle.apply(triangle_.apply_transposed(b, runner).transpose(), runner);

  Triangle whole = triangle_.top_left(rank + count, runner);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < rank; ++j) whole(rank + i, j) = -coefficients(i, j);
    for (Index j = 0; j <= i; ++j) whole(rank + i, rank + j) = own->triangle(i, j);
  }
  triangle_ = std::move(whole);
  dense_root_precisions_ = own->root_precisions;
  dense_log_determinant_ = own->log_determinant;
  return true;
}

Correction Woodbury::correction() const {
  return {factor_.scaled_rows(), dense_.data(), dense_.size(), triangle_.entries().data()};
}

VectorXd Woodbury::root_precisions() const {
  VectorXd root_precisions = g();
  root_precisions(dense_) = dense_root_precisions_;
  return root_precisions;
}

// Without dense columns, V C^-1 V' = I - A'A. The dense columns add the product of their rows of
// the triangle.
double Woodbury::low_rank_trace() const {
  auto trace = static_cast<double>(rank());
  for (Index i = 0; i < triangle_.order(); ++i) {
    double squares = 0;
    for (Index j = 0; j < std::min(i + 1, rank()); ++j)
      squares += triangle_(i, j) * triangle_(i, j);
    trace += i < rank() ? -squares : squares;
  }
  return trace;
}

MatrixXd Woodbury::row_products(const MatrixXd& columns, TaskRunner& runner) const {
  return factor_.times(g().asDiagonal() * (g().asDiagonal() * columns), runner);
}

MatrixXd Woodbury::stack(const MatrixXd& columns, const MatrixXd& products,
                         TaskRunner& runner) const {
  MatrixXd stacked(triangle_.order(), columns.cols());
  stacked.topRows(rank()) = products;
  stacked.bottomRows(index(dense_.size())) = columns(dense_, Eigen::indexing::all);
  return triangle_.apply(stacked, runner);
}

double Woodbury::squared_length(const double* r, const VectorXd& stacked) const {
  return g().cwiseProduct(VectorXd::Map(r, factor_.features())).squaredNorm() -
         stacked.head(rank()).squaredNorm() + stacked.tail(index(dense_.size())).squaredNorm();
}

// The squares of the stack's first `rank` entries are subtracted from the squared length, so those
// entries change sign before the transposed product.
Solved Woodbury::solve(const MatrixXd& columns, TaskRunner& runner) const {
  const Index rank = factor_.rank();
  const Index count = index(dense_.size());
  MatrixXd stacked = stack(columns, runner);
  stacked.topRows(rank) *= -1;
  stacked = triangle_.apply_transposed(stacked, runner);
  MatrixXd result = factor_.transposed_times(stacked.topRows(rank), runner);
  result = g().asDiagonal() * (g().asDiagonal() * (columns + result));
  result(dense_, Eigen::indexing::all) = stacked.bottomRows(count);
  VectorXd lengths = columns.cwiseProduct(result).colwise().sum();
  return {std::move(result), std::move(lengths)};
}

// Marginals: leaving out some columns without another pass over the rest.

// A is found by rank-one downdates if few columns are removed, by subtracting them from U U' if at
// most half are, and otherwise from scratch.
std::optional<Woodbury> Woodbury::without(const std::vector<std::size_t>& columns,
                                          const LowRank& covariance,
                                          const std::function<MatrixXd()>& whole_gram,
                                          TaskRunner& runner) const {
  constexpr Index rows_per_update = 24;
  Woodbury part(factor_);
  part.diagonal_ = diagonal_;
  part.typical_squared_length_ = typical_squared_length_;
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
    factored = part.remove_from_inner(scaled_columns(columns), runner);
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

// The square root W itself, which projections need. Scores need only W'W.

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
