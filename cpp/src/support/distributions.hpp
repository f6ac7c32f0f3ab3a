#pragma once

// Upper tail probabilities.

namespace discriminant::detail {

double chi_squared_tail(double x, double freedom);
double f_tail(double x, double numerator_freedom, double denominator_freedom);

}  // namespace discriminant::detail
