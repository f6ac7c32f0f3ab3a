#pragma once

// How the options turn moments into means and covariances, before any check of their rank. The
// batch solve, adaptation, the online learner and the leave-one-out downdates all take the weights
// of the scatters and the shrinkage intensity from here.

#include <algorithm>
#include <cstddef>

#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "gaussian/covariance.hpp"
#include "solve/options.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Before shrinkage, class k's covariance is S_k = own() * W_k + pooled() * W, where W_k is the
/// class's scatter and W is the sum of all classes' scatters.
///
/// The divisors are stored, not their reciprocals, which overflow for tiny sample weights.
struct CovarianceWeights {
  /// The share of the pooled covariance; 1 if all classes share one covariance.
  double pooling;
  /// n_k - ddof, for a class of weight n_k.
  double class_divisor;
  /// n - ddof K, for K classes of total weight n. Where Fisher's discriminant sums the classes'
  /// covariances, it is `class_divisor`, and applies to W_k's part of W alone.
  double pooled_divisor;
  /// Those of an unblended estimate with the same sampling variance as S_k.
  double degrees_of_freedom;

  // A divisor that is not positive belongs to a single row, whose scatter is zero.
  [[nodiscard]] double own() const { return class_divisor > 0 ? (1 - pooling) / class_divisor : 0; }
  [[nodiscard]] double pooled() const { return pooled_divisor > 0 ? pooling / pooled_divisor : 0; }
  /// For a covariance that is a single scatter over a divisor (`pooling` is 0 or 1): that divisor.
  [[nodiscard]] double divisor() const { return pooling == 0 ? class_divisor : pooled_divisor; }
};

inline double pooled_degrees_of_freedom(double total_weight, std::size_t classes) {
  return total_weight - static_cast<double>(classes);
}

inline double pooled_degrees_of_freedom(const Moments& moments) {
  return pooled_degrees_of_freedom(moments.total_weight(), moments.classes);
}

/// The weights for one of `classes` classes that have rows. To leave a row out, subtract its weight
/// from `total_weight`, and from `class_weight` if it is of this class.
inline CovarianceWeights covariance_weights(const Options& options, double class_weight,
                                            double total_weight, std::size_t classes) {
  const double class_divisor = class_weight - options.ddof;
  const double pooled_divisor = sums_covariances(options)
                                    ? class_divisor
                                    : total_weight - (options.ddof * static_cast<double>(classes));
  const double pooled = pooled_degrees_of_freedom(total_weight, classes);
  if (!is_quadratic(options.kind)) return {1, class_divisor, pooled_divisor, pooled};

  // The class's rows are among the pooled ones, so the variance of the blend is proportional to
  // (1 - q)^2 / (n_k - 1) + (q^2 + 2 q (1 - q)) / (n - K).
  const double q = options.pooling;
  const double variance =
      ((1 - q) * (1 - q) / std::max(class_weight - 1, 1.0)) + (q * (2 - q) / std::max(pooled, 1.0));
  return {q, class_divisor, pooled_divisor, 1 / variance};
}

/// The oracle approximating shrinkage (OAS) intensity, towards the diagonal, for an estimate with
/// these correlations and degrees of freedom.
double oracle_shrinkage(const Correlations& correlations, double degrees_of_freedom);

/// The same for a covariance, whatever the options. It is 0 for a diagonal one.
double automatic_shrinkage(CovarianceView covariance, double degrees_of_freedom,
                           TaskRunner& runner);

/// The intensity s that the options ask for: the covariance S becomes (1 - s) S + s T. `measure()`
/// returns the `Correlations` of S, and is called only if the intensity depends on them.
template <class Measure>
double shrinkage_intensity(const Options& options, double degrees_of_freedom,
                           const Measure& measure) {
  return options.auto_shrinkage ? oracle_shrinkage(measure(), degrees_of_freedom)
                                : options.shrinkage;
}

/// A lower bound on that intensity for any estimate from fewer than `rows` rows. OAS is smallest
/// when all correlations are 1.
inline double min_shrinkage_intensity(const Options& options, double rows) {
  return options.auto_shrinkage ? 2 / rows : options.shrinkage;
}

/// The shrinkage target T is either the diagonal of S, or the identity times this mean of the
/// variances. Dividing first keeps the sum from overflowing.
inline double mean_variance(const VectorXd& variances) {
  return (variances / static_cast<double>(variances.size())).sum();
}

/// Overwrites a covariance's variances with the diagonal of its shrinkage target T.
void set_shrinkage_target(VectorXd& variances, const Options& options);

/// Shrinks a covariance as the options ask, and returns the intensity.
double shrink(Covariance& covariance, double degrees_of_freedom, const Options& options,
              TaskRunner& runner);

/// Throws `InputError` for a column whose squares overflow or underflow a double.
void check_moments(const Moments& moments);

/// Parameters with the class weights and means set, but no covariances or dropped columns yet.
Parameters estimate_means(const Moments& moments, Kind kind);

/// The pooled covariance, or for Fisher's discriminant the sum of the two classes' covariances.
Covariance within_covariance(const Moments& moments, const Options& options);

/// Class k's covariance S_k, given its weights and the pooled covariance `within`.
Covariance class_covariance(const Moments& moments, std::size_t k, const CovarianceWeights& weights,
                            const Covariance& within, const Options& options);

/// With fewer degrees of freedom per feature than this, sampling error dominates a covariance.
inline constexpr double ample_rows = 4;

inline bool is_small_class(double class_weight, std::size_t coupled_features) {
  return class_weight - 1 < ample_rows * static_cast<double>(coupled_features);
}

}  // namespace discriminant::detail
