#pragma once

#include <cstddef>
#include <optional>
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

struct Completion {
  /// Of the covariances. The scatter must give it.
  Structure structure;
  Scatter scatter;
  /// Of EM, in deviations.
  double tolerance;
  /// If set, the columns that are too sparse for covariances of this structure are marked as
  /// `unobserved`, so that the solve drops them.
  std::optional<Structure> dropping = std::nullopt;
};

/// For rows that may hold NaN. Without any, the statistics are the ordinary ones.
Completed gather_incomplete(const Batch& batch, std::size_t classes, const Completion& completion,
                            const Execution& execution);

}  // namespace discriminant::detail
