#include "solve/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "solve/options.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// Adds class k's scatter (for pooled moments, everyone's) over `divisor`.
void add_scatter(Covariance& covariance, const Moments& moments, std::size_t k, double divisor) {
  if (divisor > 0) return covariance.add_scatter(moments, k, divisor);
  // A single row has no scatter, and is merely singular.
  const Argument owner =
      moments.structure.per_class ? class_named(k) : Argument("the pooled covariance");
  for (std::size_t j = 0; j < moments.features; ++j) {
    require(moments.square_sum(k, j) == 0, Cause::weight,
            "ddof=1 leaves no degrees of freedom for {}, because sample weights count as "
            "frequencies; scale the weights up or use ddof=0",
            owner);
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
    if (!(variance < most))
      fail(Cause::magnitude, "the squares of {} overflow; divide it by a constant",
           column_named(j));
    if (moments.extents[j] > 0 && std::min(squares, variance) < least) {
      fail(Cause::magnitude,
           "the weighted squares of {} underflow; multiply the column or the weights by a constant",
           column_named(j));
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

void aim_shrinkage(VectorXd& variances, const Options& options) {
  if (targets_diagonal(options)) return;
  variances.setConstant((variances / static_cast<double>(variances.size())).sum());
}

double shrink(Covariance& covariance, double freedom, const Options& options, TaskRunner& runner) {
  if (options.auto_shrinkage) {
    const Correlations correlations = correlations_of(covariance.view(), runner);
    const double share = oracle_shrinkage(correlations.squares, correlations.columns, freedom);
    covariance.blend(share, correlations);
    return share;
  }
  if (options.shrinkage == 0) return 0;
  VectorXd target = covariance.view().variances();
  aim_shrinkage(target, options);
  covariance.blend(options.shrinkage, target);
  return options.shrinkage;
}

double automatic_shrinkage(CovarianceView covariance, double freedom, TaskRunner& runner) {
  if (covariance.diagonal()) return 0;
  const Correlations correlations = correlations_of(covariance, runner);
  return oracle_shrinkage(correlations.squares, correlations.columns, freedom);
}

// Oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010) of the correlation matrix R:
// ((1 - 2/p) tr(R^2) + p^2) / ((n + 1 - 2/p) (tr(R^2) - p)).
double oracle_shrinkage(double off_diagonal, double p, double freedom) {
  if (off_diagonal <= 0 || p <= 1 || freedom <= 1) return 1;
  return std::min(1.0, (((1 - (2 / p)) * (p + off_diagonal)) + (p * p)) /
                           ((freedom + 1 - (2 / p)) * off_diagonal));
}

}  // namespace discriminant::detail
