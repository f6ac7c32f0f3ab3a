#pragma once

#include <cstddef>
#include <vector>

#include "discriminant/solve.hpp"
#include "gaussian/matrices.hpp"
#include "statistics/structure.hpp"

namespace discriminant::detail {

struct Completed {
  /// Those that the complete rows are expected to have, under the most likely Gaussians.
  Statistics statistics;
  std::vector<Warning> warnings = {};
  /// How many rows have a cell, by weight, for each column (down) and class; empty if all have.
  /// Where none has, the mean is arbitrary.
  MatrixXd cells = {};
};

/// For rows that may hold NaN, and covariances of a structure that the scatter gives. `tolerance`
/// is in deviations. Without NaN, the statistics are the ordinary ones.
Completed gather_incomplete(const Batch& batch, std::size_t classes, Structure structure,
                            Scatter scatter, double tolerance, const Execution& execution);

}  // namespace discriminant::detail
