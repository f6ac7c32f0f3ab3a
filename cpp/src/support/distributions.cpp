#include "support/distributions.hpp"

#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace discriminant::detail {

double chi_squared_tail(double x, double freedom) {
  if (freedom > 5e4 && std::abs(x - freedom) < 0.05 * freedom) {
    // Eigen's series would be cut short. The cube root is normal (Wilson and Hilferty).
    const double variance = 2 / (9 * freedom);
    return std::erfc((std::cbrt(x / freedom) - 1 + variance) / std::sqrt(2 * variance)) / 2;
  }
  return std::isinf(x) ? 0 : Eigen::numext::igammac(freedom / 2, x / 2);
}

double f_tail(double x, double numerator_freedom, double denominator_freedom) {
  // From here on the two agree to five digits, and the beta function starts to lose them.
  if (denominator_freedom > 1e9) return chi_squared_tail(x * numerator_freedom, numerator_freedom);
  return Eigen::numext::betainc(
      denominator_freedom / 2, numerator_freedom / 2,
      denominator_freedom / (denominator_freedom + (numerator_freedom * x)));
}

}  // namespace discriminant::detail
