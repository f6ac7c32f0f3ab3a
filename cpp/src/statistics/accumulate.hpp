#pragma once

#include <memory>

#include "discriminant/statistics.hpp"
#include "statistics/moments.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The moments of a batch whose weights have been checked. A non-finite cell makes its column's
/// moments non-finite. How the work is split depends on the data's shape alone, so the bits do not
/// depend on the thread count.
std::unique_ptr<Moments> accumulate(const Batch& batch, std::size_t classes, Structure structure,
                                    TaskRunner& runner);

/// The same for full scatters too large for each thread to have its own.
std::unique_ptr<Moments> accumulate_by_columns(const Batch& batch, std::size_t classes,
                                               Structure structure, TaskRunner& runner);

/// The same as moments that hold the rows.
std::unique_ptr<Moments> hold_rows(const Batch& batch, std::size_t classes, Structure structure,
                                   TaskRunner& runner);

}  // namespace discriminant::detail
