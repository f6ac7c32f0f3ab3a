#include "solve/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "gaussian/rank.hpp"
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

/// Rises from 0 at `ample` degrees of freedom to 1 at half as many. It is continuous, so that one
/// more row never changes a model much.
double scarcity_of(double degrees_of_freedom, double ample) {
  if (ample == 0) return 0;
  return std::clamp(2 - (2 * degrees_of_freedom / ample), 0.0, 1.0);
}

/// The degrees of freedom below which a pooled covariance of this many columns is regularised by
/// default.
double ample_pooled_size(Kind kind, double columns) {
  return is_diagonal(kind) ? std::min(4 * columns, 20.0) : columns * std::min(columns, 8.0);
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

SampleSize::SampleSize(const std::vector<double>& weights, const std::vector<double>& kish_sizes,
                       const Options& options, std::optional<std::size_t> left_out) {
  const double total_weight =
      std::accumulate(weights.begin(), weights.end(), 0.0) - (left_out ? 1 : 0);
  const std::size_t seen = weights.size() - size(std::count(weights.begin(), weights.end(), 0.0));
  classes = static_cast<double>(seen);
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (weights[k] == 0) continue;
    const double lost = left_out == k ? 1 : 0;
    const double weight = weights[k] - lost;
    const double own_rows = std::max(weights[k], kish_sizes[k]) - lost;
    rows += own_rows;
    smallest_class = std::min(smallest_class, own_rows);
    mean_reciprocal += 1 / (own_rows * classes);
    const double divisor = covariance_weights(options, weight, total_weight, seen).pooled_divisor;
    if (divisor > 0) bias += weight / divisor * (1 - (1 / own_rows));
  }
}

// The constants here and in `Regularization` were chosen on real and simulated data sets. The ample
// sizes are small enough that the classical examples of MASS keep their textbook results.
AmpleSizes::AmpleSizes(const Options& options, double columns) {
  if (!adapts_to_rows(options) || columns == 0) return;
  pooled = ample_pooled_size(options.kind, columns);
  mean_rows = columns;
  if (options.kind == Kind::naive_qda) per_class = std::min(4 * columns, 40.0);
  if (options.kind == Kind::qda)
    per_class = columns * std::min(columns, std::clamp(std::sqrt(columns - 1), 3.5, 10.0));
}

bool AmpleSizes::are_met_by(const Moments& moments) const {
  double degrees_of_freedom = 0;
  for (std::size_t k = 0; pooled > 0 && k < moments.classes; ++k) {
    if (moments.weights[k] == 0) continue;
    const double own = std::max(moments.rows(k) - 1, 0.0);
    if (own < per_class) return false;
    degrees_of_freedom += own;
  }
  return degrees_of_freedom >= pooled;
}

Regularization::Regularization(const Options& options, const SampleSize& sample, double columns)
    : options_(&options),
      sample_(sample),
      columns_(columns),
      ample_(options, columns),
      scarcity_(scarcity_of(sample.degrees_of_freedom(), ample_.pooled)) {
  const bool fixed = !options.auto_shrinkage && options.shrinkage > 0;
  const double share =
      fixed ? scarcity_of(sample.degrees_of_freedom(), ample_pooled_size(options.kind, columns))
            : scarcity_;
  if (share == 0) return;
  // With fewer than log2(p) degrees of freedom, some of p variances are near 0 by chance, and those
  // columns would decide alone. A column that is constant within classes may differ in just one of
  // them, as a rare word does, so only the smallest class counts as evidence that it is constant.
  const double needed = std::log2(std::max(columns, 2.0));
  const auto blend = [&](double degrees_of_freedom) {
    return share * std::clamp(1 - (degrees_of_freedom / needed), 0.0, 1.0);
  };
  variance_blend_ = sample.has_replicates() ? blend(sample.degrees_of_freedom()) : 1;
  constant_blend_ = std::max(variance_blend_, blend(sample.smallest_class - 1));
  // Even then, a few rows of a discrete column often agree by chance. As in the rule of succession,
  // it gets about the variance that one deviating row would give it.
  const double one_row = 4 / (std::max(sample.degrees_of_freedom(), 0.0) + 4);
  constant_blend_ = std::max(constant_blend_, scarcity_ * one_row);
}

double Regularization::mean_scarcity(double rows) const {
  return std::max(scarcity_of(rows, ample_.mean_rows_in(sample_)), scarcity_);
}

Shrinkage Regularization::pooled_shrinkage() const {
  // A diagonal covariance has no correlations to shrink, and simply becomes its target.
  if (is_diagonal()) return {scarcity_ > 0 ? 1.0 : 0.0};
  if (options_->auto_shrinkage) return {0, 1, sample_.degrees_of_freedom()};
  return {options_->shrinkage.value_or(0), scarcity_, sample_.degrees_of_freedom()};
}

// The pooled part of S_k is shrunk as S is, so that full pooling gives LDA. Its own part is shrunk
// only on request, and under `auto_shrinkage` only as far as the class does not borrow instead.
Shrinkage Regularization::class_shrinkage(double rows) const {
  const double q = options_->pooling;
  Shrinkage shrinkage = pooled_shrinkage();
  if (is_diagonal()) return {q * shrinkage.fixed};
  shrinkage.oracle_share *= q;
  if (options_->auto_shrinkage) shrinkage.oracle_share += (1 - q) * (1 - class_scarcity(rows));
  // The class's rows are among the pooled ones, so the sampling variance of S_k is proportional to
  // (1 - q)^2 / (n_k - 1) + (q^2 + 2 q (1 - q)) / (n - K).
  shrinkage.degrees_of_freedom = 1 / (((1 - q) * (1 - q) / std::max(rows - 1, 1.0)) +
                                      (q * (2 - q) / std::max(sample_.degrees_of_freedom(), 1.0)));
  return shrinkage;
}

// While P is shrunk, every class borrows. A class that kept its own narrower covariance would take
// the rows of those that borrow.
double Regularization::class_scarcity(double rows) const {
  return std::max(scarcity_of(rows - 1, ample_.per_class), scarcity_);
}

// P acts as a prior with the weight of this many rows.
double Regularization::borrowed_share(double rows) const {
  if (!is_quadratic(options_->kind)) return 0;
  const double prior = (is_diagonal() ? 20 : 4 * columns_) * class_scarcity(rows);
  return prior / (prior + rows);
}

CovarianceRule::CovarianceRule(const Moments& moments, const Options& options)
    : options_(options),
      regularization_(options, {moments, options}, static_cast<double>(moments.features)),
      pooled_variances_(index(moments.features)),
      total_variances_(pooled_variances_.size()),
      noise_variances_(pooled_variances_.size()),
      blend_shares_(pooled_variances_.size()) {
  update(moments);
}

void CovarianceRule::update(const Moments& moments) {
  const SampleSize sample(moments, options_);
  regularization_ = {options_, sample, static_cast<double>(moments.features)};
  blends_ = false;
  if (!regularization_.has_offsets() && regularization_.constant_blend() == 0 &&
      regularization_.borrowed_share(sample.smallest_class) == 0) {
    return;
  }
  find_variances(moments);
  regularization_ = {options_, sample, static_cast<double>((total_variances_.array() > 0).count())};
  if (regularization_.constant_blend() > 0) find_blends();
}

void CovarianceRule::find_variances(const Moments& moments) {
  const Index d = index(moments.features);
  const SampleSize& sample = regularization_.sample();
  const double total_weight = moments.total_weight();
  const auto seen = static_cast<std::size_t>(sample.classes);
  const Eigen::InnerStride<> step(moments.stored().diagonal() ? 1 : index(moments.stride) + 1);
  pooled_variances_.setZero();
  total_variances_.setZero();
  for (std::size_t s = 0; s < moments.scatter_count(); ++s) {
    if (moments.scatter_weight(s) == 0) continue;
    const Eigen::Map<const VectorXd, 0, Eigen::InnerStride<>> squares(
        &moments.scatters[moments.scatter_offset(s)], d, step);
    const double divisor =
        covariance_weights(options_, moments.weights[s], total_weight, seen).pooled_divisor;
    if (divisor > 0) pooled_variances_ += squares / (divisor / moments.decay_factors[s]);
    total_variances_ += squares / (total_weight / moments.decay_factors[s]);
  }

  // The means are taken relative to one of them, so that a large offset costs no precision. The
  // last two vectors serve as scratch space until then.
  const auto row = [&](const Buffer& rows, std::size_t k) {
    return VectorXd::Map(&rows[k * moments.stride], d);
  };
  std::size_t origin = 0;
  while (moments.weights[origin] == 0) ++origin;
  const auto gap = [&](std::size_t k) {
    return (row(moments.means, k) - row(moments.means, origin)) +
           (row(moments.mean_remainders, k) - row(moments.mean_remainders, origin));
  };
  VectorXd& centre = blend_shares_.setZero();
  VectorXd& magnitudes = noise_variances_.setZero();
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] == 0) continue;
    centre += gap(k) * (moments.weights[k] / total_weight);
    magnitudes = magnitudes.cwiseMax(row(moments.means, k).cwiseAbs());
  }
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] > 0)
      total_variances_ += (gap(k) - centre).cwiseAbs2() * (moments.weights[k] / total_weight);
  }
  const double unbiased = sample.rows / std::max(sample.rows - 1, 1.0);
  for (Index j = 0; j < d; ++j) {
    double& total = total_variances_[j];
    noise_variances_[j] =
        noise_variance(pooled_variances_[j], magnitudes[j], moments.epsilons[size(j)], 0);
    const bool varies =
        total > noise_variances_[j] && moments.epsilons[size(j)] != Moments::unobserved;
    total = varies ? total * unbiased : 0;
  }
}

// The total variances are scaled so that, on average over the columns, they match the pooled ones.
void CovarianceRule::find_blends() {
  double ratios = 0;
  for (Index j = 0; j < blend_shares_.size(); ++j) {
    const bool varies = total_variances_[j] > 0;
    const bool varies_within = varies && pooled_variances_[j] > noise_variances_[j];
    blend_shares_[j] = varies_within ? regularization_.variance_blend()
                                     : (varies ? regularization_.constant_blend() : 0);
    if (varies_within) ratios += pooled_variances_[j] / total_variances_[j];
    blends_ = blends_ || blend_shares_[j] > 0;
  }
  if (ratios > 0 && regularization_.sample().has_replicates())
    total_variances_ *= ratios / regularization_.columns();
}

void CovarianceRule::set_target(VectorXd& variances) const {
  // The mean of all the variances has enough degrees of freedom, unless there are none at all.
  if (blends_ && (options_.diagonal_target || !regularization_.sample().has_replicates()))
    variances += blend_shares_.cwiseProduct(total_variances_ - variances);
  if (!options_.diagonal_target) variances.setConstant(mean_variance(variances));
}

double CovarianceRule::shrink(Covariance& covariance, const Shrinkage& shrinkage,
                              TaskRunner& runner) const {
  if (shrinkage.is_zero()) return 0;
  VectorXd target = covariance.view().variances();
  set_target(target);
  std::optional<Correlations> correlations;
  const double intensity = shrinkage.intensity([&]() -> const Correlations& {
    return correlations.emplace(correlations_of(covariance.view(), target, runner));
  });
  if (correlations) {
    covariance.blend(intensity, target, *correlations);
  } else {
    covariance.blend(intensity, target);
  }
  return intensity;
}

// Oracle approximating shrinkage (Chen, Wiesel, Eldar and Hero, 2010) of the scaled matrix R:
// ((1 - 2/p) tr(R^2) + p^2) / ((n + 1 - 2/p) (tr(R^2) - p)).
double oracle_shrinkage(const Correlations& correlations, double degrees_of_freedom) {
  const double p = correlations.columns;
  const double off_diagonal = correlations.squares;  // tr(R^2) - p
  if (off_diagonal <= 0 || p <= 1 || degrees_of_freedom <= 1) return 1;
  return std::min(1.0, (((1 - (2 / p)) * (p + off_diagonal)) + (p * p)) /
                           ((degrees_of_freedom + 1 - (2 / p)) * off_diagonal));
}

}  // namespace discriminant::detail
