#pragma once

// From a dirty table to statistics, which the ordinary solve then takes.

#include <cstddef>
#include <vector>

#include "discriminant/solve.hpp"

namespace discriminant::detail {

struct Cleaned {
  Statistics statistics;
  std::vector<Warning> warnings;
  /// The rows that a robust fit left out, ascending.
  std::vector<std::size_t> outliers;
};

/// The statistics for a Gaussian model with these options: without outliers if `robust`, and by EM
/// if it marginalizes and there is NaN. They have the same bits for any thread count.
Cleaned clean(const Batch& batch, std::size_t classes, const Options& options, bool robust,
              const Execution& execution);

}  // namespace discriminant::detail
