#pragma once

#include <vector>

#include "fit/sorted_rows.hpp"

namespace discriminant::detail {

/// Returns 0 for each outlier and 1 for each other row. An outlier lies far from its class under
/// the fit of the rows that are not outliers. Values may be NaN. Under a diagonal form, each column
/// is tested separately. Weights are ignored, because a heavily weighted outlier would mask itself.
///
/// `pooled` is the result of `robust_deviations` for all the classes, or is empty if the group
/// already holds all the classes.
std::vector<double> inlier_mask(const Group& group, Form form, const std::vector<double>& pooled,
                                const Execution& execution);

/// Each column's robust standard deviation: its scaled MAD about the class medians.
std::vector<double> robust_deviations(const Group& group, const Execution& execution);

}  // namespace discriminant::detail
