#pragma once

// The EM algorithm for the class means and shared full covariance of rows with missing values.

#include <cstddef>
#include <optional>
#include <vector>

#include "fit/sorted_rows.hpp"
#include "gaussian/matrices.hpp"
#include "gaussian/whitener.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

inline constexpr std::size_t max_em_steps = 1000;

/// A maximum-likelihood estimate.
struct MlEstimate {
  /// Features by classes.
  MatrixXd means;
  VectorXd covariance;  ///< the packed upper triangle
  bool converged;
};

/// Runs EM. The group's rows must be centred on their classes' observed means, and `variances` are
/// those of the centred columns. Their NaN are overwritten. If the complete rows are too few for
/// the likelihood to have a maximum, a prior worth one row is added, with the variances `prior`.
MlEstimate maximize_likelihood(const Group& group, const VectorXd& variances, const VectorXd& prior,
                               double tolerance, const Execution& execution);

// Intermediate estimates for the iterations of EM and of the robust fit. They do not get the
// regularisation that `solve` gives a final model.

/// Each class's mean, as a column.
MatrixXd means_of(const Moments& moments);
/// The sum of the scatter matrices divided by `divisor`, packed.
VectorXd pooled_entries(const Moments& moments, double divisor, TaskRunner& runner);

/// The columns whose variance is 0, subnormal or not finite.
std::vector<std::size_t> constant_columns(const VectorXd& variances);

/// A column counts as collinear if regression on the others leaves less than this fraction of its
/// variance.
inline constexpr double collinear_fraction = 1e-8;
/// That threshold as a standard deviation for each column.
inline VectorXd collinear_noise(CovarianceView covariance) {
  return (collinear_fraction * covariance.variances().cwiseAbs()).cwiseSqrt();
}
/// Factors a packed covariance. If it has collinear columns, a ridge of `collinear_fraction` / 100
/// times each variance is added first. Empty if it is still not positive definite.
std::optional<Whitener> ridged_whitener(VectorXd entries, Packing packing,
                                        const std::vector<std::size_t>& left_out,
                                        TaskRunner& runner);

}  // namespace discriminant::detail
