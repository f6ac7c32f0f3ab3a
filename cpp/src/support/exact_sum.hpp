#pragma once

#include <utility>

namespace discriminant::detail {

/// a + b, rounded, and what the rounding took (Knuth's two-sum).
inline std::pair<double, double> exact_sum(double a, double b) {
  const double sum = a + b;
  const double taken = sum - a;
  return {sum, (a - (sum - taken)) + (b - taken)};
}

}  // namespace discriminant::detail
