#pragma once

#include <memory>

#include "discriminant/statistics.hpp"
#include "statistics/moments.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The moments of a batch whose weights have been checked. A non-finite value makes its column's
/// moments non-finite. How the work is split depends on the data's shape alone, so the bits do not
/// depend on the thread count.
std::unique_ptr<Moments> accumulate(const Batch& batch, std::size_t classes, Structure structure,
                                    TaskRunner& runner);

/// The same in low-rank form, for a batch with few rows for its features.
std::unique_ptr<Moments> accumulate_low_rank(const Batch& batch, std::size_t classes,
                                             Structure structure, TaskRunner& runner);

}  // namespace discriminant::detail
