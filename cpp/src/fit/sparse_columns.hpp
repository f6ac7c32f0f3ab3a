#pragma once

// Columns that are missing in nearly all rows. The variance of a few values can be near 0 by
// chance, and the column would then overrule all the others.

#include <cstddef>
#include <vector>

#include "fit/sorted_rows.hpp"
#include "support/task_runner.hpp"

namespace discriminant::detail {

/// The columns that are too sparse for covariances of this structure, ascending.
std::vector<std::size_t> sparse_columns(const Group& all, Structure structure, TaskRunner& runner);

/// Gives every row the same value in column j: the mean of those that it has, or 0.
void make_constant(const Group& all, std::size_t j);

}  // namespace discriminant::detail
