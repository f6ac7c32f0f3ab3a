#pragma once

#include <vector>

#include "fit/sorted_rows.hpp"

namespace discriminant::detail {

/// 1 for each row, or 0 if it lies far from its class under the fit of the rows that do not.
/// Cells may be NaN. Under a diagonal form, each column is judged alone. A row counts once,
/// whatever its weight: a heavy one would vouch for itself.
///
/// `pooled` has each column's robust deviation over all classes, or is empty if the group has all.
std::vector<double> without_outliers(const Group& group, Form form,
                                     const std::vector<double>& pooled, const Execution& execution);

/// Those deviations.
std::vector<double> robust_deviations(const Group& group, const Execution& execution);

}  // namespace discriminant::detail
