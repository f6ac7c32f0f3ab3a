#include "support/distributions.hpp"

#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>

namespace discriminant::detail {

double chi_squared_tail(double x, double df) {
  if (df > 5e4 && std::abs(x - df) < 0.05 * df) {
    // Eigen's series would stop before it converges, so use the Wilson-Hilferty approximation, in
    // which the cube root is normal.
    const double variance = 2 / (9 * df);
    return std::erfc((std::cbrt(x / df) - 1 + variance) / std::sqrt(2 * variance)) / 2;
  }
  return std::isinf(x) ? 0 : Eigen::numext::igammac(df / 2, x / 2);
}

double f_tail(double x, double numerator_df, double denominator_df) {
  // Above this, F and the scaled chi-squared agree to five digits, and the incomplete beta function
  // starts to lose accuracy.
  if (denominator_df > 1e9) return chi_squared_tail(x * numerator_df, numerator_df);
  return Eigen::numext::betainc(denominator_df / 2, numerator_df / 2,
                                denominator_df / (denominator_df + (numerator_df * x)));
}

}  // namespace discriminant::detail
