#include "gaussian/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

/// Rows of the factor per matrix product. A multiple of `panel`.
constexpr Index update_rows = 48;

}  // namespace

VectorXd unit_scales(const VectorXd& variances) {
  return variances.unaryExpr([](double variance) {
    return variance > 0 ? std::ldexp(1.0, -std::ilogb(variance) / 2) : 0.0;
  });
}

Cholesky::Cholesky(CovarianceView covariance, const std::vector<std::size_t>& left_out,
                   TaskRunner& runner)
    : runner_(runner),
      features_(covariance.features()),
      stride_(row_stride(size(features_))),
      scales_(unit_scales(covariance.variances())),
      pending_(VectorXd::Ones(features_)),
      work_(zeros<Buffer>(padded(size(features_)) * stride_, runner)),
      factor_(zeros<Buffer>(work_.size(), runner)) {
  for (const std::size_t j : left_out) scales_[index(j)] = 0;
  Square work = square(work_);
  for (Index i = 0; i < features_; ++i) {
    if (i % update_rows == update_rows - 1) runner.checkpoint();
    const Index length = features_ - i;
    work.row(i).tail(length) = (covariance.row(i) * scales_[i]).cwiseProduct(scales_.tail(length));
  }
  for (const std::size_t j : left_out) work(index(j), index(j)) = 1;
  remaining_ = work.diagonal();
}

Cholesky::Square Cholesky::square(Buffer& buffer) const {
  return {buffer.data(), features_, features_, Eigen::OuterStride<>(index(stride_))};
}

Eigen::Map<const VectorXd> Cholesky::eliminate(Index column) {
  if (eliminated_ - applied_ == update_rows) update_trailing();
  const Square work = square(work_);
  Square factor = square(factor_);
  const Index first = first_pending_ / index(panel) * index(panel);
  const Index length = features_ - first;

  auto row = factor.row(eliminated_);
  row.segment(first, column - first) = work.col(column).segment(first, column - first);
  row.tail(features_ - column) = work.row(column).tail(features_ - column);
  kernels().add_product_row({&factor(applied_, column), stride_, &factor(applied_, first), stride_,
                             &row[first], 0, 1, size(length), size(eliminated_ - applied_), -1,
                             false});
  const double root = std::sqrt(remaining_[column]);
  pending_[column] = 0;
  row.tail(length) = row.tail(length).cwiseProduct(pending_.tail(length).transpose()) / root;
  remaining_.tail(length) -= row.tail(length).cwiseAbs2().transpose();
  row[column] = root;
  remaining_[column] = 0;

  while (first_pending_ < features_ && pending_[first_pending_] == 0) ++first_pending_;
  ++eliminated_;
  return {row.data(), features_};
}

void Cholesky::update_trailing() {
  const std::size_t first = size(first_pending_) / panel * panel;
  const std::size_t length = size(features_) - first;
  const double* rows = &factor_[(size(applied_) * stride_) + first];
  add_product({rows, stride_, rows, stride_, &work_[first * (stride_ + 1)], stride_, length, length,
               size(eliminated_ - applied_), -1, true},
              runner_);
  applied_ = eliminated_;
}

// Forward substitution on the identity, a block of rows at a time.
Cholesky::Square Cholesky::invert() {
  for_each_chunk(work_.size(), runner_, [&](std::size_t first, std::size_t count) {
    std::fill_n(&work_[first], count, 0.0);
  });
  Square inverse = square(work_);
  const Square factor = square(factor_);
  for (Index top = 0; top < features_; top += update_rows) {
    const Index end = std::min(top + update_rows, features_);
    for (Index i = top; i < end; ++i) {
      inverse(i, i) = 1;
      kernels().add_product_row({&factor_[(size(top) * stride_) + size(i)], stride_,
                                 &inverse(top, 0), stride_, &inverse(i, 0), 0, 1, size(i),
                                 size(i - top), -1, false});
      inverse.row(i).head(i + 1) /= factor(i, i);
    }
    if (end == features_) break;
    add_product(
        {&factor_[(size(top) * stride_) + size(end)], stride_, &inverse(top, 0), stride_,
         &inverse(end, 0), stride_, size(features_ - end), size(end), size(update_rows), -1, false},
        runner_);
  }
  return inverse;
}

}  // namespace discriminant::detail
