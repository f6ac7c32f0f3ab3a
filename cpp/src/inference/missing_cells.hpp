#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "discriminant/solve.hpp"
#include "statistics/structure.hpp"

namespace discriminant::detail {

struct Completed {
  /// Those that the complete rows are expected to have, under the most likely Gaussians.
  Statistics statistics;
  std::vector<Warning> warnings = {};
  /// The first class and column without a cell, whose mean is then arbitrary.
  std::optional<std::pair<std::size_t, std::size_t>> unobserved = std::nullopt;
};

/// For rows that may hold NaN, and covariances of a structure that the scatter gives. `tolerance`
/// is in deviations. Without NaN, the statistics are the ordinary ones.
Completed gather_incomplete(const Batch& batch, std::size_t classes, Structure structure,
                            Scatter scatter, double tolerance, const Execution& execution);

}  // namespace discriminant::detail
