#include "gaussian/covariance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "statistics/moments.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

std::vector<double> LowRank::packed(TaskRunner& runner) const {
  constexpr std::size_t band = 384;
  constexpr std::size_t run = 128;
  const Packing packing{Form::full, size(diagonal.size())};
  const std::size_t d = packing.features;
  const std::size_t stride = row_stride(d);
  const ScaledRows v = factor.scaled_rows();
  auto rows = zeros<Buffer>(v.count * stride, runner);
  for (std::size_t i = 0; i < v.count; ++i) {
    runner.checkpoint();
    for (std::size_t j = 0; j < d; ++j) rows[(i * stride) + j] = v.rows[i][j] * v.roots[i];
  }
  auto entries = zeros<std::vector<double>>(packing.entries(), runner);
  Buffer sums;
  for (std::size_t top = 0; top < d; top += band) {
    const std::size_t height = std::min(band, d - top);
    sums.assign(padded(height) * stride, 0.0);
    for (std::size_t first = 0; first < v.count; first += run) {
      const double* corner = &rows[(first * stride) + top];
      add_product({corner, stride, corner, stride, sums.data(), stride, height, d - top,
                   std::min(run, v.count - first), 1, true},
                  runner);
    }
    for (std::size_t i = 0; i < height; ++i) {
      sums[i * (stride + 1)] = variances[index(top + i)];
      std::copy_n(&sums[i * (stride + 1)], packing.length(top + i),
                  &entries[packing.start(top + i)]);
    }
  }
  return entries;
}

std::vector<double> packed_entries(const MatrixXd& symmetric) {
  const Packing packing{Form::full, size(symmetric.rows())};
  std::vector<double> entries(packing.entries());
  for (std::size_t i = 0; i < packing.features; ++i) {
    std::copy_n(symmetric.col(index(i)).data() + i, packing.length(i), &entries[packing.start(i)]);
  }
  return entries;
}

VectorXd CovarianceView::variances() const {
  if (low_rank_ != nullptr) return low_rank_->variances;
  VectorXd diagonal = VectorXd::Zero(features());
  for (Index i = 0; i < diagonal.size(); ++i) diagonal[i] = variance(i);
  return diagonal;
}

VectorXd CovarianceView::column(Index j, TaskRunner& runner) const {
  VectorXd entries(features());
  if (low_rank_ != nullptr) {
    entries = low_rank_->factor.transposed_times(low_rank_->factor.column(j), runner);
    entries[j] = variance(j);
    return entries;
  }
  for (Index i = 0; i < j; ++i) entries[i] = row(i)[j - i];
  entries.tail(features() - j) = row(j);
  return entries;
}

VectorXd CovarianceView::times(const VectorXd& x, TaskRunner& runner) const {
  if (low_rank_ != nullptr) {
    const RowFactor& v = low_rank_->factor;
    return low_rank_->diagonal.cwiseProduct(x) + v.transposed_times(v.times(x, runner), runner);
  }
  VectorXd y = VectorXd::Zero(features());
  for (Index i = 0; i < y.size(); ++i) {
    const Index rest = y.size() - i - 1;
    if (i % 256 == 0) runner.checkpoint();
    y[i] += row(i).dot(x.tail(rest + 1));
    y.tail(rest) += row(i).tail(rest) * x[i];
  }
  return y;
}

double squared_correlations(const double* row, const VectorXd& scales, Index i) {
  const Index rest = scales.size() - i - 1;
  return 2 *
         (VectorXd::Map(row + 1, rest) * scales[i]).cwiseProduct(scales.tail(rest)).squaredNorm();
}

Correlations correlations_of(CovarianceView covariance, TaskRunner& runner) {
  const VectorXd variances = covariance.variances();
  const VectorXd scales =
      (variances.array() > 0).select(variances.cwiseSqrt().cwiseInverse().eval(), 0);
  Correlations correlations{static_cast<double>((variances.array() > 0).count()), 0, {}};
  if (const LowRank* low_rank = covariance.low_rank()) {
    // V'V and V V' have the same sum of squares.
    correlations.products = gram_of(low_rank->factor.scaled_rows(), scales, runner);
    correlations.squares =
        correlations.products.squaredNorm() -
        (variances - low_rank->diagonal).cwiseProduct(scales).cwiseProduct(scales).squaredNorm();
    return correlations;
  }
  for (Index i = 0; i < scales.size(); ++i) {
    correlations.squares += squared_correlations(covariance.row(i).data(), scales, i);
  }
  return correlations;
}

Covariance::Covariance(const Moments& moments, Structure structure)
    : packing_(structure.packing(moments.features)) {
  if (moments.holds_rows() && !structure.diagonal()) {
    const auto zero = VectorXd::Zero(index(moments.features));
    low_rank_ = {zero, RowFactor(moments.features), zero};
    return;
  }
  values_.reserve(packing_.entries());
  prefer_large_pages(values_.data(), packing_.entries() * sizeof(double));
  values_.resize(packing_.entries());
}

Covariance::Covariance(CovarianceView matrix) : packing_(matrix.packing()) {
  if (const LowRank* low_rank = matrix.low_rank()) {
    low_rank_ = *low_rank;
  } else {
    values_.assign(matrix.row(0).data(), matrix.row(0).data() + packing_.entries());
  }
}

Covariance::Covariance(LowRank matrix)
    : packing_(CovarianceView(matrix).packing()), low_rank_(std::move(matrix)) {}

Covariance::Covariance(std::vector<double> entries, Packing packing)
    : packing_(packing), values_(std::move(entries)) {}

void Covariance::pack(TaskRunner& runner) {
  if (low_rank_) values_ = low_rank_->packed(runner);
  low_rank_.reset();
}

void Covariance::add_scatter(const Moments& moments, std::size_t k, double divisor) {
  const double stored_divisor = divisor / moments.fades[k];
  const auto add = [&](double* to, std::size_t i, std::size_t count) {
    VectorXd::Map(to, index(count)) +=
        VectorXd::Map(&moments.scatters[moments.row_offset(k, i)], index(count)) / stored_divisor;
  };
  if (low_rank_) {
    low_rank_->factor.add(moments.held[k], 1 / std::sqrt(stored_divisor));
    return add(low_rank_->variances.data(), 0, moments.features);
  }
  for (std::size_t i = 0; i < moments.features; ++i) {
    add(&values_[packing_.start(i)], i, packing_.length(i));
  }
}

void Covariance::raise_variance(Index j, double least) {
  double& variance = low_rank_ ? low_rank_->variances[j] : values_[packing_.start(size(j))];
  if (variance >= least) return;
  if (low_rank_) {
    low_rank_->diagonal[j] += least - variance;
    low_rank_->products = {};
  }
  variance = least;
}

void Covariance::scale(double factor) {
  entries() *= factor;
  if (!low_rank_) return;
  low_rank_->products = {};
  low_rank_->diagonal *= factor;
  low_rank_->variances *= factor;
  low_rank_->factor.scale(std::sqrt(factor));
}

void Covariance::blend(double share, const Covariance& other) {
  if (share == 0) return;
  if (!low_rank_ || !other.low_rank_) {
    const Eigen::Map<const VectorXd> target(other.values_.data(), index(values_.size()));
    entries() = (1 - share) * entries() + share * target;
    return;
  }
  LowRank& own = *low_rank_;
  const LowRank& theirs = *other.low_rank_;
  scale(1 - share);
  own.diagonal += share * theirs.diagonal;
  own.variances += share * theirs.variances;
  for (const auto& [rows, root] : theirs.factor.blocks())
    own.factor.add(rows, std::sqrt(share) * root);
  own.factor.release_negligible(own.variances);
}

void Covariance::blend(double share, const VectorXd& variances) {
  if (share == 0) return;
  scale(1 - share);
  if (low_rank_) {
    low_rank_->diagonal += share * variances;
    low_rank_->variances += share * variances;
    return;
  }
  for (Index i = 0; i < variances.size(); ++i)
    values_[packing_.start(size(i))] += share * variances[i];
}

void Covariance::blend(double share, const Correlations& own) {
  const bool had_diagonal = low_rank_ && !low_rank_->diagonal.isZero(0);
  blend(share, view().variances());
  if (!low_rank_ || had_diagonal || share == 0 || share == 1) return;
  low_rank_->products = own.products * ((1 - share) / share);
}

void Covariance::move_to(std::vector<std::vector<double>>& packed,
                         std::vector<LowRank>& low_ranks) && {
  if (low_rank_) {
    low_ranks.push_back(std::move(*low_rank_));
  } else {
    packed.push_back(std::move(values_));
  }
}

}  // namespace discriminant::detail
