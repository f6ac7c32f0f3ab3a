#pragma once

#include "discriminant/statistics.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// Rows that are repeated, as by oversampling, count many times but span few dimensions. This gives
/// the rank of a scatter that has at most half of those it could have, or infinity if there is
/// none. It looks at the pooled scatter and, if asked, at each class's.
double rank_of_repeated_rows(const Statistics& statistics, bool per_class, TaskRunner& runner);

}  // namespace discriminant::detail
