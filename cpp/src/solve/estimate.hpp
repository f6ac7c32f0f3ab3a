#pragma once

// Means and covariances as the options define them, before any question of rank.

#include <cstddef>

#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "gaussian/covariance.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Throws `InputError` for a column whose squares a double cannot hold.
void check_moments(const Moments& moments);

/// Everything but the covariances and the dropped columns.
Parameters estimate_means(const Moments& moments, Kind kind);

/// The pooled covariance, or for Fisher's discriminant the sum of the two classes'.
Covariance within_covariance(const Moments& moments, const Options& options);

/// Class k's covariance, after pooling with `within`.
Covariance class_covariance(const Moments& moments, std::size_t k, const Covariance& within,
                            const Options& options);

/// A blend of a class's and the pooled estimate has the sampling variance of one estimate with this
/// many degrees of freedom.
double class_freedom(double class_weight, double within_freedom, double pooling);

/// Turns a covariance's variances into the diagonal that the options shrink it towards.
void aim_shrinkage(VectorXd& variances, const Options& options);

/// Applies the options' shrinkage to an estimate with these degrees of freedom. Returns the amount.
double shrink(Covariance& covariance, double freedom, const Options& options, TaskRunner& runner);

/// How far to move an estimate with these degrees of freedom towards its diagonal.
double automatic_shrinkage(CovarianceView covariance, double freedom, TaskRunner& runner);
/// The same, from the sum of the squared correlations between the p columns that vary.
double oracle_shrinkage(double off_diagonal, double p, double freedom);

/// With fewer degrees of freedom per feature than this, a covariance is limited by its sample.
inline constexpr double ample_rows = 4;

inline bool is_small(double class_weight, std::size_t coupled_features) {
  return class_weight - 1 < ample_rows * static_cast<double>(coupled_features);
}

inline double pooled_divisor(const Moments& moments, const Options& options) {
  return moments.total_weight() - (options.ddof * static_cast<double>(moments.classes));
}

inline double pooled_freedom(const Moments& moments) {
  return moments.total_weight() - static_cast<double>(moments.classes);
}

}  // namespace discriminant::detail
