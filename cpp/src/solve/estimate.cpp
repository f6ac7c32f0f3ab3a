#include "solve/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "solve/options.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// Adds class k's scatter (for pooled moments, the pooled scatter) divided by `divisor`.
void add_scatter(Covariance& covariance, const Moments& moments, std::size_t k, double divisor) {
  if (divisor > 0) return covariance.add_scatter(moments, k, divisor);
  // A divisor that is not positive is acceptable only for a zero scatter, as from a single row. The
  // covariance is then singular, which the solve handles.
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
  // Subnormal squares lose digits. Above this floor, that loss is less than one rounding error.
  constexpr double minimum = 1e-306;
  constexpr double maximum = 1e306;
  const double total_weight =
      moments.total_weight() /
      *std::max_element(moments.decay_factors.begin(), moments.decay_factors.end());
  for (std::size_t j = 0; total_weight > 0 && j < moments.features; ++j) {
    double squares = 0;
    for (std::size_t k = 0; k < moments.scatter_count(); ++k) squares += moments.square_sum(k, j);
    const double variance = squares / total_weight;
    if (!(variance < maximum))
      fail(Cause::magnitude, "the squares of {} overflow; divide it by a constant",
           column_named(j));
    if (moments.max_residuals[j] > 0 && std::min(squares, variance) < minimum) {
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
  const double total_weight = moments.total_weight();
  Covariance within(moments, Structure::of(options.kind));
  for (std::size_t k = 0; k < moments.scatter_count(); ++k) {
    const CovarianceWeights weights =
        covariance_weights(options, moments.weights[k], total_weight, moments.classes);
    add_scatter(within, moments, k, weights.pooled_divisor);
  }
  return within;
}

Covariance class_covariance(const Moments& moments, std::size_t k, const CovarianceWeights& weights,
                            const Covariance& within, const Options& options) {
  Covariance own(moments, Structure::of(options.kind));
  add_scatter(own, moments, k, weights.class_divisor);
  own.blend(weights.pooling, within);
  return own;
}

void set_shrinkage_target(VectorXd& variances, const Options& options) {
  if (targets_diagonal(options)) return;
  variances.setConstant(mean_variance(variances));
}

double shrink(Covariance& covariance, double degrees_of_freedom, const Options& options,
              TaskRunner& runner) {
  std::optional<Correlations> correlations;
  const double intensity =
      shrinkage_intensity(options, degrees_of_freedom, [&]() -> const Correlations& {
        return correlations.emplace(correlations_of(covariance.view(), runner));
      });
  if (correlations) {
    covariance.blend(intensity, *correlations);
  } else if (intensity != 0) {
    VectorXd target = covariance.view().variances();
    set_shrinkage_target(target, options);
    covariance.blend(intensity, target);
  }
  return intensity;
}

double automatic_shrinkage(CovarianceView covariance, double degrees_of_freedom,
                           TaskRunner& runner) {
  if (covariance.diagonal()) return 0;
  return oracle_shrinkage(correlations_of(covariance, runner), degrees_of_freedom);
}

// Oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010) of the correlation matrix R:
// ((1 - 2/p) tr(R^2) + p^2) / ((n + 1 - 2/p) (tr(R^2) - p)).
double oracle_shrinkage(const Correlations& correlations, double degrees_of_freedom) {
  const double p = correlations.columns;
  const double off_diagonal = correlations.squares;  // tr(R^2) - p
  if (off_diagonal <= 0 || p <= 1 || degrees_of_freedom <= 1) return 1;
  return std::min(1.0, (((1 - (2 / p)) * (p + off_diagonal)) + (p * p)) /
                           ((degrees_of_freedom + 1 - (2 / p)) * off_diagonal));
}

}  // namespace discriminant::detail
