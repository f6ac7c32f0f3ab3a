#pragma once

// The tables of a classical discriminant analysis, and stepwise selection by Wilks' lambda.
// docs/mathematics.md defines them.
//
// Whole weights are frequencies. If some weight is not whole, each class counts as Kish's
// (sum of weights)^2 / (sum of squared weights) rows, with its weighted mean and covariance. Every
// class must have positive weight. Statistics with estimated missing values, or without the
// outliers of a robust fit, are refused with `InputError`.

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

/// A statistic, and its large-sample chi-squared test, whose p-value is too small with few rows.
struct ChiSquaredTest {
  double statistic;
  double chi_squared;
  double degrees_of_freedom;
  double p_value;
};

/// Rao's F for Wilks' lambda. Its numerator has the degrees of freedom of the chi-squared test.
struct RaoTest {
  double f;
  double denominator_df;
  double p_value;
};

struct Summary {
  /// The number of rows that each class counts as.
  std::vector<double> class_sizes;
  /// The denominator's degrees of freedom in `f`.
  double within_df = 0;

  // For each discriminant axis.
  std::vector<double> eigenvalues;
  std::vector<double> canonical_correlations;
  /// Wilks' lambda of this axis and all later ones, with Bartlett's test as SPSS prints it.
  std::vector<ChiSquaredTest> wilks;
  /// The test to report: that this axis and all later ones separate nothing.
  std::vector<RaoTest> rao;

  // Each feature's one-way analysis of variance, or NaN if it is constant.
  std::vector<double> f;
  std::vector<double> f_p_values;

  // Row-major. The first two are axes by features, and the centroids are axes by classes.
  std::vector<double> standardized_coefficients;
  std::vector<double> structure;
  std::vector<double> centroids;

  /// Box's M for equal class covariances, with his chi-squared approximation.
  std::optional<ChiSquaredTest> box;
  /// The p-value to report, from a scaled chi-squared with M's exact mean and variance.
  double box_p_value = 1;
  /// Why Box's test is absent.
  std::vector<Warning> box_notes;

  /// The columns that are constant or collinear.
  std::vector<std::size_t> dropped;
  std::vector<Warning> warnings;
};

/// Throws `SingularError` if the pooled covariance is singular even without its redundant columns.
Summary summarize(const Statistics& statistics, const Execution& execution = {});

struct StepLimits {
  /// F-to-enter: the smallest partial F with which a feature is added. If unset, a feature needs an
  /// F of 3.84 and a p-value of at most 0.5 divided by the number of candidates.
  std::optional<double> enter = std::nullopt;
  /// F-to-remove: a feature whose partial F falls below this is removed. It cannot exceed `enter`.
  double remove = 2.71;
  std::size_t max_features = static_cast<std::size_t>(-1);
};

/// Throws `InputError` unless 0 <= remove <= enter.
void check_step_limits(const StepLimits& limits);

/// A feature entered or left with this partial F. `wilks` is the lambda after the step. A
/// perfect separator enters with an infinite F, and lambda is 0 from then on.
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

/// Stepwise selection by Wilks' lambda. A feature enters only while none is due for removal, and a
/// tie goes to the lowest index. If no feature qualifies, the best one enters, with a warning.
Selection select_stepwise(const Statistics& statistics, const StepLimits& limits = {},
                          const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
