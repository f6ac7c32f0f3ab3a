#pragma once

// The tables of a classical discriminant analysis, and stepwise selection by Wilks' lambda.
// docs/mathematics.md defines them.
//
// Both take the weights for counts of rows. They warn if a class's weight is not a whole number, or
// if the caller, who may have asked `are_counts` of the rows, says that the weights are not counts.
// Every class must have weight.

#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// A statistic, and its approximate chi-squared test.
struct ChiSquaredTest {
  double statistic;
  double chi_squared;
  double degrees_of_freedom;
  double p_value;
};

struct Summary {
  // For each discriminant axis.
  std::vector<double> eigenvalues;
  std::vector<double> canonical_correlations;
  /// Bartlett's test of the axes from this one on.
  std::vector<ChiSquaredTest> wilks;

  // Each feature's one-way analysis of variance, or NaN if it is constant.
  std::vector<double> f;
  std::vector<double> f_p_values;

  // Axes by features, and axes by classes, row-major.
  std::vector<double> standardized_coefficients;
  std::vector<double> structure;
  std::vector<double> centroids;

  /// Box's test of equal covariances.
  std::optional<ChiSquaredTest> box;
  /// Why there is no such test, or why it is doubtful.
  std::vector<Warning> box_notes;

  /// The columns that are constant or collinear.
  std::vector<std::size_t> dropped;
  std::vector<Warning> warnings;
};

/// Throws `SingularError` if the pooled covariance is singular even without its redundant columns.
Summary summarize(const Statistics& statistics, bool weights_are_counts = true,
                  const Execution& execution = {});

struct StepLimits {
  /// The least partial F with which a feature enters.
  double enter = 3.84;
  /// The least with which it stays. It cannot be above `enter`.
  double remove = 2.71;
  std::size_t max_features = static_cast<std::size_t>(-1);
};

/// Throws `InputError` unless 0 <= remove <= enter.
void check_step_limits(const StepLimits& limits);

/// A feature entered or left with this partial F. `wilks` is the lambda after the step.
struct Step {
  std::size_t feature;
  bool entered;
  double wilks;
  double f;
};

struct Selection {
  std::vector<Step> steps;
  std::vector<Warning> warnings;
};

/// Of equally good features, the first is taken.
Selection select_stepwise(const Statistics& statistics, const StepLimits& limits = {},
                          bool weights_are_counts = true, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
