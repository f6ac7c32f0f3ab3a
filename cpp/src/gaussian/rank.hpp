#pragma once

// What a covariance can and cannot resolve. Every judgement here is independent of units.

#include <cstddef>
#include <vector>

#include "gaussian/covariance.hpp"
#include "gaussian/whitener.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The deviation t_j below which column j's variation is rounding: of the accumulation, and of the
/// input itself, t^2 = 16 d eps var + (2 eps_input)^2 (var + mean^2).
VectorXd noise_levels(CovarianceView covariance, const VectorXd& mean_sizes,
                      const std::vector<double>& input_epsilons);

/// The relative error to expect in a variance after accumulation and elimination.
double rounding(Packing packing);

/// One column's noise level, squared.
inline double noise_variance(double variance, double mean, double input_epsilon, double rounding) {
  const double input = 2 * input_epsilon;
  return ((rounding + (input * input)) * variance) + ((input * mean) * (input * mean));
}

/// True if each kept column varies above its noise given all the others. No order of elimination
/// could then find a dependent column, so the search can be skipped.
bool clears_noise(const Whitener& whitener, const VectorXd& noise);

/// The condition number of the kept columns' correlation matrix. Where it is plainly below `limit`,
/// a cheaper upper bound that is too.
double condition_number(CovarianceView covariance, const Whitener& whitener, double limit,
                        TaskRunner& runner);

}  // namespace discriminant::detail
