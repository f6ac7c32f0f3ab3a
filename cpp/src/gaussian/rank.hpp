#pragma once

// The numerical rank and conditioning of a covariance. No test here depends on the columns' units.

#include <cstddef>
#include <vector>

#include "gaussian/covariance.hpp"
#include "gaussian/whitener.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// Each column's noise level: the standard deviation t below which its variation cannot be told
/// from rounding, in the accumulation or in the input itself.
/// t^2 = 16 d eps var + (2 eps_input)^2 (var + mean^2).
VectorXd noise_levels(CovarianceView covariance, const VectorXd& mean_sizes,
                      const std::vector<double>& input_epsilons);

/// The relative error to expect in a variance after accumulation and elimination.
double rounding(Packing packing);

/// One column's noise level, squared.
inline double noise_variance(double variance, double mean, double input_epsilon, double rounding) {
  const double input = 2 * input_epsilon;
  return ((rounding + (input * input)) * variance) + ((input * mean) * (input * mean));
}

/// Whether each kept column's conditional standard deviation, given all the others, exceeds its
/// noise level. If so, no order of elimination could find a dependent column, and `find_dependence`
/// can be skipped.
bool exceeds_noise(const Whitener& whitener, const VectorXd& noise);

/// An estimate of the condition number of the kept columns' correlation matrix. If a cheap upper
/// bound is already below `limit`, it returns that bound.
double condition_number(CovarianceView covariance, const Whitener& whitener, double limit,
                        TaskRunner& runner);

/// The columns that, to within rounding noise, are constant or linear combinations of the others.
struct Dependence {
  /// The class means obey the same linear relation, so these columns carry no information.
  std::vector<std::size_t> redundant;
  /// The class means break the relation, so these columns separate classes perfectly.
  std::vector<std::size_t> separating;
};

/// `noise` is from `noise_levels`. Column k of `gaps` is class k's mean minus class 0's; if `gaps`
/// has no columns, every dependent column is reported as redundant.
Dependence find_dependence(CovarianceView covariance, const VectorXd& noise,
                           const std::vector<std::size_t>& left_out, MatrixXd gaps,
                           TaskRunner& runner);

}  // namespace discriminant::detail
