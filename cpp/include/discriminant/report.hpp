#pragma once

// The tables of a classical discriminant analysis, and stepwise selection by Wilks' lambda.
// docs/mathematics.md defines them.
//
// Both treat the weights as frequencies. They warn if a class's total weight is not a whole number,
// or if the caller passes false for `weights_are_counts`; `are_counts` can decide that from the
// rows. Every class must have positive weight.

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
  /// Wilks' lambda, and Bartlett's test that this axis and all later ones separate nothing.
  std::vector<ChiSquaredTest> wilks;

  // Each feature's one-way analysis of variance, or NaN if it is constant.
  std::vector<double> f;
  std::vector<double> f_p_values;

  // Row-major. The first two are axes by features, and the centroids are axes by classes.
  std::vector<double> standardized_coefficients;
  std::vector<double> structure;
  std::vector<double> centroids;

  /// Box's M test of equal class covariances.
  std::optional<ChiSquaredTest> box;
  /// Why Box's test is absent, or why its p-value is unreliable.
  std::vector<Warning> box_notes;

  /// The columns that are constant or collinear.
  std::vector<std::size_t> dropped;
  std::vector<Warning> warnings;
};

/// Throws `SingularError` if the pooled covariance is singular even without its redundant columns.
Summary summarize(const Statistics& statistics, bool weights_are_counts = true,
                  const Execution& execution = {});

struct StepLimits {
  /// F-to-enter: the smallest partial F with which a feature is added.
  double enter = 3.84;
  /// F-to-remove: a feature whose partial F falls below this is removed. It cannot exceed `enter`.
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

/// Stepwise selection by Wilks' lambda. A tie goes to the feature with the lowest index.
Selection select_stepwise(const Statistics& statistics, const StepLimits& limits = {},
                          bool weights_are_counts = true, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
