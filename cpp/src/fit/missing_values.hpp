#pragma once

// Sufficient statistics from rows with missing values.

#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/solve.hpp"
#include "gaussian/matrices.hpp"
#include "statistics/structure.hpp"

namespace discriminant::detail {

struct ExpectedStatistics {
  /// The expected statistics of the complete data, under the maximum-likelihood Gaussians.
  Statistics statistics;
  std::vector<Warning> warnings = {};
  /// Features by classes: the total weight of the rows in which the feature is observed. Empty if
  /// no value is missing. Where it is 0, the mean is arbitrary.
  MatrixXd observed_weights = {};
};

struct EmSettings {
  /// The covariance structure to estimate. It must be one that `scatter` can represent.
  Structure structure = {};
  Scatter scatter = Scatter::pooled;
  /// EM's convergence tolerance, in standard deviations.
  double tolerance = 0;
  /// If set, columns with too few observed values for covariances of this structure are marked as
  /// `unobserved`, so that `solve` drops them.
  std::optional<Structure> drop_sparse_for = std::nullopt;
};

/// The statistics of rows that may hold NaN. If none does, they are the ordinary statistics.
ExpectedStatistics gather_incomplete(const Batch& batch, std::size_t classes,
                                     const EmSettings& settings, const Execution& execution);

}  // namespace discriminant::detail
