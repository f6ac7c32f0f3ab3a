#include "gaussian/whitener.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace discriminant::detail {

std::optional<Whitener> Whitener::of_diagonal(CovarianceView covariance,
                                              const std::vector<std::size_t>& dropped) {
  VectorXd variances = covariance.variances();
  for (const std::size_t j : dropped) variances[index(j)] = 1;
  if (!(variances.array() > 0).all()) return std::nullopt;
  Whitener whitener;
  for (const double variance : variances) whitener.log_determinant_ += std::log(variance);
  whitener.root_precisions_ = variances.cwiseSqrt().cwiseInverse();
  for (const std::size_t j : dropped) whitener.root_precisions_[index(j)] = 0;
  whitener.diagonal_.resize(padded(size(variances.size())));
  std::copy(whitener.root_precisions_.begin(), whitener.root_precisions_.end(),
            whitener.diagonal_.begin());
  return whitener;
}

std::optional<Whitener> Whitener::of(std::optional<Woodbury> woodbury) {
  if (!woodbury) return std::nullopt;
  Whitener whitener;
  whitener.root_precisions_ = woodbury->root_precisions();
  whitener.log_determinant_ = woodbury->log_determinant();
  whitener.woodbury_ = std::make_shared<const Woodbury>(std::move(*woodbury));
  return whitener;
}

std::optional<Whitener> Whitener::of(CovarianceView covariance,
                                     const std::vector<std::size_t>& dropped, TaskRunner& runner) {
  if (covariance.diagonal()) return of_diagonal(covariance, dropped);
  if (const LowRank* low_rank = covariance.low_rank())
    return of(Woodbury::of(*low_rank, dropped, runner));
  std::optional<InverseFactor> inverse = InverseFactor::of(covariance, dropped, runner);
  if (!inverse) return std::nullopt;
  Whitener whitener;
  whitener.triangle_ = std::move(inverse->triangle);
  whitener.root_precisions_ = std::move(inverse->root_precisions);
  whitener.log_determinant_ = inverse->log_determinant;
  return whitener;
}

std::optional<Whitener> Whitener::of(Triangle triangle, const std::vector<std::size_t>& dropped) {
  Whitener whitener;
  whitener.root_precisions_.resize(triangle.order());
  for (Index j = 0; j < triangle.order(); ++j) {
    const double norm =
        VectorXd::NullaryExpr(triangle.order() - j,
                              [&](Index i) { return std::as_const(triangle)(j + i, j); })
            .eval()
            .stableNorm();
    const bool kept = !std::binary_search(dropped.begin(), dropped.end(), size(j));
    if (!(kept ? triangle(j, j) > 0 && std::isfinite(norm) : norm == 0)) return std::nullopt;
    whitener.root_precisions_[j] = norm;
    if (kept) whitener.log_determinant_ -= 2 * std::log(triangle(j, j));
  }
  whitener.triangle_ = std::move(triangle);
  return whitener;
}

const Buffer& Whitener::matrix() const {
  if (woodbury_) return woodbury_->diagonal();
  return diagonal_.empty() ? triangle_.entries() : diagonal_;
}

void Whitener::append_entries(std::vector<double>& entries) const {
  if (!diagonal_.empty())
    entries.insert(entries.end(), root_precisions_.begin(), root_precisions_.end());
  for (Index i = 0; i < triangle_.order(); ++i) {
    for (Index j = 0; j <= i; ++j) entries.push_back(triangle_(i, j));
  }
}

MatrixXd Whitener::apply(const MatrixXd& columns, TaskRunner& runner) const {
  if (!diagonal_.empty()) return root_precisions_.asDiagonal() * columns;
  return woodbury_ ? woodbury_->apply(columns, runner) : triangle_.apply(columns, runner);
}

MatrixXd Whitener::apply_transposed(const MatrixXd& columns, TaskRunner& runner) const {
  if (!diagonal_.empty()) return apply(columns, runner);
  return woodbury_ ? woodbury_->apply_transposed(columns, runner)
                   : triangle_.apply_transposed(columns, runner);
}

Solved Whitener::solve(const MatrixXd& columns, TaskRunner& runner) const {
  if (woodbury_) return woodbury_->solve(columns, runner);
  const MatrixXd whitened = apply(columns, runner);
  return {apply_transposed(whitened, runner), whitened.colwise().squaredNorm()};
}

}  // namespace discriminant::detail
