#include "gaussian/covariance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "statistics/moments.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

constexpr std::size_t pieces_of(std::size_t count, std::size_t each) {
  return (count + each - 1) / each;
}

/// Runs `work(task)` for each task, on as many threads as `products` multiply-adds justify.
template <class Work>
void run_parallel(std::size_t tasks, std::size_t products, TaskRunner& runner, const Work& work) {
  constexpr std::size_t products_per_thread = 150'000;
  runner.run(tasks, runner.workers_for(std::min(tasks, products / products_per_thread)),
             [&](std::size_t /*worker*/, std::size_t task) { work(task); });
}

}  // namespace

void RowFactor::add(const ResidualMatrix& rows, double root) {
  if (rows.count() == 0 || root == 0) return;
  std::size_t first = 0;
  for (Block& block : blocks_) {
    if (block.rows.shares_with(rows)) {
      block.root = std::hypot(block.root, root);
      std::fill_n(&roots_[first], rows.count(), block.root);
      return;
    }
    first += block.rows.count();
  }
  blocks_.push_back({rows, root});
  for (std::size_t i = 0; i < rows.count(); ++i) rows_.push_back(rows.row(i));
  roots_.resize(rows_.size(), root);
}

void RowFactor::scale(double factor) {
  RowFactor scaled(features_);
  for (const Block& block : blocks_) scaled.add(block.rows, block.root * factor);
  *this = std::move(scaled);
}

void RowFactor::release_negligible(const VectorXd& variances) {
  RoundingAllowance allowance(variances.data(), features_);
  RowFactor kept(features_);
  for (const auto& [rows, root] : blocks_) {
    std::size_t i = 0;
    while (i < rows.count() && allowance.admits(rows.row(i), root)) ++i;
    if (i < rows.count()) kept.add(rows, root);
  }
  *this = std::move(kept);
}

VectorXd RowFactor::column(Index j) const {
  return VectorXd::NullaryExpr(rank(),
                               [&](Index i) { return rows_[size(i)][j] * roots_[size(i)]; });
}

MatrixXd RowFactor::times(const MatrixXd& columns, TaskRunner& runner) const {
  constexpr std::size_t band = 2 * panel;
  // Columns of a band that stay in cache while they multiply each right-hand side.
  constexpr std::size_t window = 2048;
  MatrixXd result = MatrixXd::Zero(rank(), columns.cols());
  run_parallel(pieces_of(rows_.size(), band), rows_.size() * size(columns.size()), runner,
               [&](std::size_t task) {
                 const std::size_t top = task * band;
                 const ScaledRows v{&rows_[top], &roots_[top], std::min(band, rows_.size() - top)};
                 for (std::size_t first = 0; first < features_; first += window) {
                   for (Index k = 0; k < columns.cols(); ++k) {
                     kernels().add_row_products(v, columns.col(k).data() + first, first,
                                                std::min(window, features_ - first),
                                                &result(index(top), k));
                   }
                 }
               });
  return result;
}

MatrixXd RowFactor::transposed_times(const MatrixXd& columns, TaskRunner& runner) const {
  constexpr std::size_t window = 1024;
  // Rows read at once: as many streams as the hardware prefetcher follows.
  constexpr std::size_t band = 16;
  const MatrixXd factors = Eigen::Map<const VectorXd>(roots_.data(), rank()).asDiagonal() * columns;
  MatrixXd result(features(), columns.cols());
  run_parallel(
      pieces_of(features_, window), rows_.size() * size(result.size()), runner,
      [&](std::size_t task) {
        const std::size_t first = task * window;
        const std::size_t count = std::min(window, features_ - first);
        MatrixXd sums = MatrixXd::Zero(index(padded(count)), columns.cols());
        const double* block_factors = factors.data();
        for (const auto& [rows, root] : blocks_) {
          for (std::size_t top = 0; top < rows.count(); top += band) {
            for (Index k = 0; k < columns.cols(); ++k) {
              kernels().add_product_row({block_factors + (k * rank()) + top, 1,
                                         rows.row(top) + first, rows.stride(), &sums(0, k), 0, 1,
                                         count, std::min(band, rows.count() - top), 1, false});
            }
          }
          block_factors += rows.count();
        }
        result.middleRows(index(first), index(count)) = sums.topRows(index(count));
      });
  return result;
}

// Each task sums a range of columns into its own matrix. The number of tasks is limited so that
// those matrices stay smaller than V; with a single task, each product is itself threaded.
MatrixXd gram_of(const ScaledRows& v, const VectorXd& scales, TaskRunner& runner) {
  constexpr std::size_t window = 128;
  if (v.count == 0) return {};
  const std::size_t features = size(scales.size());
  const std::size_t stride = row_stride(v.count);
  Buffer padded_scales(padded(features));
  std::copy(scales.begin(), scales.end(), padded_scales.begin());
  const std::size_t windows = pieces_of(features, window);
  std::size_t tasks = 1;
  while (tasks < 32 && 8 * tasks * std::max(stride, window) <= features) tasks *= 2;

  std::vector<Buffer> sums(tasks);
  run_parallel(tasks, v.count * features * pieces_of(v.count, 16), runner, [&](std::size_t task) {
    Buffer columns(window * stride);
    sums[task].resize(padded(v.count) * stride);
    for (std::size_t w = windows * task / tasks; w < windows * (task + 1) / tasks; ++w) {
      const std::size_t count = std::min(window, features - (w * window));
      kernels().transpose_rows(v, padded_scales.data(), w * window, count, columns.data(), stride);
      add_product({columns.data(), stride, columns.data(), stride, sums[task].data(), stride,
                   v.count, v.count, count, 1, true},
                  runner);
    }
  });
  const auto lower_of = [&](Buffer& sum) {
    return Eigen::Map<MatrixXd, 0, Eigen::OuterStride<>>(sum.data(), index(v.count), index(v.count),
                                                         Eigen::OuterStride<>(index(stride)));
  };
  for (std::size_t task = 1; task < tasks; ++task) lower_of(sums[0]) += lower_of(sums[task]);
  return lower_of(sums[0]).selfadjointView<Eigen::Lower>();
}

std::vector<double> LowRank::packed(TaskRunner& runner) const {
  constexpr std::size_t band = 384;
  constexpr std::size_t depth = 128;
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
    const std::size_t band_rows = std::min(band, d - top);
    sums.assign(padded(band_rows) * stride, 0.0);
    for (std::size_t first = 0; first < v.count; first += depth) {
      const double* corner = &rows[(first * stride) + top];
      add_product({corner, stride, corner, stride, sums.data(), stride, band_rows, d - top,
                   std::min(depth, v.count - first), 1, true},
                  runner);
    }
    for (std::size_t i = 0; i < band_rows; ++i) {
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
  if (scales[i] == 0) return 0;
  const Index rest = scales.size() - i - 1;
  const double excess = (row[0] * scales[i] * scales[i]) - 1;
  const auto later = (VectorXd::Map(row + 1, rest) * scales[i]).cwiseProduct(scales.tail(rest));
  return (excess * excess) + (2 * later.squaredNorm());
}

Correlations correlations_of(CovarianceView covariance, const VectorXd& target,
                             TaskRunner& runner) {
  const auto varies = target.array() > 0;
  const VectorXd scales = varies.select(target.cwiseSqrt().cwiseInverse().eval(), 0);
  Correlations correlations{static_cast<double>(varies.count()), 0, {}};
  if (const LowRank* low_rank = covariance.low_rank()) {
    // V'V and the much smaller V V' have the same Frobenius norm. The diagonal of R - I then
    // replaces that of V'V.
    correlations.products = gram_of(low_rank->factor.scaled_rows(), scales, runner);
    const auto scaled = [&](const auto& values) {
      return values.array() * scales.array() * scales.array();
    };
    correlations.squares = correlations.products.squaredNorm() -
                           scaled(low_rank->variances - low_rank->diagonal).square().sum() +
                           varies.select(scaled(low_rank->variances) - 1, 0).square().sum();
    return correlations;
  }
  for (Index i = 0; i < scales.size(); ++i) {
    correlations.squares += squared_correlations(covariance.row(i).data(), scales, i);
  }
  return correlations;
}

Covariance::Covariance(const Moments& moments, Structure structure)
    : packing_(structure.packing(moments.features)) {
  if (moments.is_low_rank() && !structure.diagonal()) {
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
  const double stored_divisor = divisor / moments.decay_factors[k];
  const auto add = [&](double* to, std::size_t i, std::size_t count) {
    VectorXd::Map(to, index(count)) +=
        VectorXd::Map(&moments.scatters[moments.row_offset(k, i)], index(count)) / stored_divisor;
  };
  if (low_rank_) {
    low_rank_->factor.add(moments.residuals[k], 1 / std::sqrt(stored_divisor));
    return add(low_rank_->variances.data(), 0, moments.features);
  }
  if (moments.stored().diagonal() && packing_.diagonal())
    return add(values_.data(), 0, moments.features);
  for (std::size_t i = 0; i < moments.features; ++i) {
    add(&values_[packing_.start(i)], i, packing_.length(i));
  }
}

void Covariance::raise_variance(Index j, double minimum) {
  double& variance = low_rank_ ? low_rank_->variances[j] : values_[packing_.start(size(j))];
  if (variance >= minimum) return;
  if (low_rank_) {
    low_rank_->diagonal[j] += minimum - variance;
    low_rank_->products = {};
  }
  variance = minimum;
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

void Covariance::blend(double share, const VectorXd& variances, const Correlations& correlations) {
  const bool had_diagonal = low_rank_ && !low_rank_->diagonal.isZero(0);
  blend(share, variances);
  if (!low_rank_ || had_diagonal || share == 0 || share == 1) return;
  low_rank_->products = correlations.products * ((1 - share) / share);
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
