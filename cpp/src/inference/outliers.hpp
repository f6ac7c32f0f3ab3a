#pragma once

#include <vector>

#include "inference/sorted_rows.hpp"

namespace discriminant::detail {

/// Each row's weight, or 0 if it lies far from its class under the fit of the rows that do not.
/// Cells may be NaN. Under a diagonal form, each column is judged alone.
std::vector<double> without_outliers(const Group& group, Form form, const Execution& execution);

}  // namespace discriminant::detail
