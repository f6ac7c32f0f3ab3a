#include "solve/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "solve/options.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

/// Adds class k's scatter (for pooled moments, everyone's) over `divisor`.
void add_scatter(Covariance& covariance, const Moments& moments, std::size_t k, double divisor) {
  if (divisor > 0) return covariance.add_scatter(moments, k, divisor);
  for (std::size_t j = 0; j < moments.features; ++j) {
    if (moments.square_sum(k, j) == 0)
      continue;  // a single row has no scatter, and is merely singular
    fail<errors::no_freedom>(moments.structure.per_class ? class_named(k)
                                                         : Part(phrases::pooled_covariance));
  }
}

}  // namespace

void check_moments(const Moments& moments) {
  // Subnormal squares lose digits. Above this floor the loss is below one rounding.
  constexpr double least = 1e-306;
  constexpr double most = 1e306;
  const double total_weight =
      moments.total_weight() / *std::max_element(moments.fades.begin(), moments.fades.end());
  for (std::size_t j = 0; total_weight > 0 && j < moments.features; ++j) {
    double squares = 0;
    for (std::size_t k = 0; k < moments.scatter_count(); ++k) squares += moments.square_sum(k, j);
    const double variance = squares / total_weight;
    if (!(variance < most)) fail<errors::squares_overflow>(column_named(j));
    if (moments.extents[j] > 0 && std::min(squares, variance) < least) {
      fail<errors::weighted_squares_underflow>(column_named(j));
    }
  }
}

Parameters estimate_means(const Moments& moments, Kind kind) {
  Parameters parameters;
  parameters.kind = kind;
  parameters.features = moments.features;
  parameters.weights = moments.weights;
  parameters.means.resize(moments.classes * moments.features);
  parameters.mean_remainders.resize(parameters.means.size());
  for (std::size_t k = 0; k < moments.classes; ++k) {
    const std::size_t from = k * moments.stride;
    const std::size_t to = k * moments.features;
    std::copy_n(&moments.means[from], moments.features, &parameters.means[to]);
    std::copy_n(&moments.mean_remainders[from], moments.features, &parameters.mean_remainders[to]);
  }
  return parameters;
}

Covariance within_covariance(const Moments& moments, const Options& options) {
  const bool summed = sums_covariances(options);
  const double divisor = pooled_divisor(moments, options);
  Covariance within(moments, Structure::of(options.kind));
  for (std::size_t k = 0; k < moments.scatter_count(); ++k) {
    add_scatter(within, moments, k, summed ? moments.weights[k] - options.ddof : divisor);
  }
  return within;
}

Covariance class_covariance(const Moments& moments, std::size_t k, const Covariance& within,
                            const Options& options) {
  Covariance own(moments, Structure::of(options.kind));
  add_scatter(own, moments, k, moments.weights[k] - options.ddof);
  own.blend(options.pooling, within);
  return own;
}

double class_freedom(double class_weight, double within_freedom, double pooling) {
  const double q = pooling;
  return 1 / (((1 - q) * (1 - q) / std::max(class_weight - 1, 1.0)) +
              (q * (2 - q) / std::max(within_freedom, 1.0)));
}

double shrink(Covariance& covariance, double freedom, const Options& options, TaskRunner& runner) {
  if (!options.auto_shrinkage && options.shrinkage == 0) return 0;
  const double share = options.auto_shrinkage
                           ? automatic_shrinkage(covariance.view(), freedom, runner)
                           : options.shrinkage;
  VectorXd target = covariance.view().variances();
  if (!targets_diagonal(options)) {
    target.setConstant((target / static_cast<double>(target.size())).sum());
  }
  covariance.blend(share, target);
  return share;
}

double automatic_shrinkage(CovarianceView covariance, double freedom, TaskRunner& runner) {
  if (covariance.diagonal()) return 0;
  const VectorXd variances = covariance.variances();
  const VectorXd scales = (variances.array() > 0).select(variances.cwiseSqrt().cwiseInverse(), 0);
  const auto p = static_cast<double>((variances.array() > 0).count());
  if (const LowRank* low_rank = covariance.low_rank()) {
    // V'V and V V' have the same sum of squares.
    const VectorXd diagonal =
        (variances - low_rank->diagonal).cwiseProduct(scales).cwiseProduct(scales);
    const double squares = gram_of(low_rank->factor.scaled_rows(), scales, runner).squaredNorm();
    return oracle_shrinkage(squares - diagonal.squaredNorm(), p, freedom);
  }
  double off_diagonal = 0;
  for (Index i = 0; i < scales.size(); ++i) {
    const Index rest = scales.size() - i - 1;
    off_diagonal +=
        2 *
        (covariance.row(i).tail(rest) * scales[i]).cwiseProduct(scales.tail(rest)).squaredNorm();
  }
  return oracle_shrinkage(off_diagonal, p, freedom);
}

// Oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010) of the correlation matrix R:
// ((1 - 2/p) tr(R^2) + p^2) / ((n + 1 - 2/p) (tr(R^2) - p)).
double oracle_shrinkage(double off_diagonal, double p, double freedom) {
  if (off_diagonal <= 0 || p <= 1 || freedom <= 1) return 1;
  return std::min(1.0, (((1 - (2 / p)) * (p + off_diagonal)) + (p * p)) /
                           ((freedom + 1 - (2 / p)) * off_diagonal));
}

}  // namespace discriminant::detail
