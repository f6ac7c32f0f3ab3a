#pragma once

#include <utility>

namespace discriminant::detail {

/// Knuth's two-sum: returns the rounded a + b and its rounding error, which add up to a + b
/// exactly.
inline std::pair<double, double> two_sum(double a, double b) {
  const double sum = a + b;
  const double taken = sum - a;
  return {sum, (a - (sum - taken)) + (b - taken)};
}

}  // namespace discriminant::detail
