#pragma once

// Upper tail probabilities of the chi-squared and F distributions.

namespace discriminant::detail {

double chi_squared_tail(double x, double df);
double f_tail(double x, double numerator_df, double denominator_df);

}  // namespace discriminant::detail
