#include "gaussian/woodbury.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>

namespace discriminant::detail {
namespace {

/// Where a variance is more than this many times its D, the column is solved densely. Infinite if
/// more columns lack a D than V has rows.
double dense_ratio(const VectorXd& ratios, Index rank) {
  constexpr double tolerated = 1e3;
  std::vector<double> large;
  std::copy_if(ratios.begin(), ratios.end(), std::back_inserter(large),
               [](double ratio) { return ratio > tolerated; });
  if (index(large.size()) <= rank) return tolerated;
  // Any rank + 1 columns are dependent but for their D, so the condition number exceeds this ratio.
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
  if (ratios.hasNaN()) return std::nullopt;  // a constant column
  const double most = dense_ratio(ratios, covariance.factor.rank());
  if (!std::isfinite(most)) return std::nullopt;

  Woodbury whitener(covariance.factor);
  whitener.diagonal_.resize(padded(size(ratios.size())));
  for (Index j = 0; j < ratios.size(); ++j) {
    if (ratios[j] > most) {
      whitener.dense_.push_back(size(j));
      whitener.typical_length_ += 1;
    } else if (ratios[j] >= 0) {
      whitener.diagonal_[size(j)] = 1 / std::sqrt(covariance.diagonal[j]);
      whitener.diagonal_log_determinant_ += std::log(covariance.diagonal[j]);
      whitener.typical_length_ += ratios[j];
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

// With b = A u, the new A is L^-1 A, where L L' = I - b b'. With t_i = 1 - (b_1^2 + ... + b_i^2),
// its row i is (A_i + b_i (b_1 A_1 + ... + b_(i-1) A_(i-1)) / t_(i-1)) sqrt(t_(i-1) / t_i).
bool Woodbury::remove_from_inner(const VectorXd& u) {
  constexpr double least_left = 1e-6;  // rounding errors grow by one over the last t
  VectorXd sums = VectorXd::Zero(rank());
  double left = 1;
  for (Index i = 0; i < rank(); ++i) {
    double* row = &triangle_(i, 0);
    double b = 0;
    for (Index j = 0; j <= i; ++j) b += row[size(j) * panel] * u[j];
    const double before = std::exchange(left, left - (b * b));
    if (!(left > least_left)) return false;
    const double scale = std::sqrt(before / left);
    const double share = b / before;
    for (Index j = 0; j <= i; ++j) {
      const double entry = row[size(j) * panel];
      row[size(j) * panel] = (entry + (share * sums[j])) * scale;
      sums[j] += b * entry;
    }
  }
  inner_log_determinant_ += std::log(left);
  return true;
}

// With B = A V on the dense columns, those have the covariance D + B'B and the mean B'A U g r given
// the others.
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
  const MatrixXd pulls =
      own->triangle.apply(triangle_.apply_transposed(b, runner).transpose(), runner);

  Triangle whole = triangle_.top_left(rank + count, runner);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < rank; ++j) whole(rank + i, j) = -pulls(i, j);
    for (Index j = 0; j <= i; ++j) whole(rank + i, rank + j) = own->triangle(i, j);
  }
  triangle_ = std::move(whole);
  dense_gains_ = own->gains;
  dense_log_determinant_ = own->log_determinant;
  return true;
}

Correction Woodbury::correction() const {
  return {factor_.scaled_rows(), dense_.data(), dense_.size(), triangle_.entries().data()};
}

VectorXd Woodbury::gains() const {
  VectorXd gains = g();
  gains(dense_) = dense_gains_;
  return gains;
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

// The stack's entries for V count against the length, so they come back with the opposite sign.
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

}  // namespace discriminant::detail
