#pragma once

#include <algorithm>
#include <cmath>

#include "gaussian/covariance.hpp"

namespace discriminant::detail {

/// Of factors from 1e-3 to 1, in runs too short to underflow.
inline double log_product(const VectorXd& factors) {
  constexpr Index run = 64;
  double sum = 0;
  for (Index j = 0; j < factors.size(); j += run) {
    sum += std::log(factors.segment(j, std::min(run, factors.size() - j)).prod());
  }
  return sum;
}

}  // namespace discriminant::detail
