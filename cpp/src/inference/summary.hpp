#pragma once

// The tables of a classical discriminant analysis. docs/mathematics.md defines them.

#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/solve.hpp"

namespace discriminant::detail {

/// A statistic, and the test of it by chi-squared.
struct ChiSquaredTest {
  double statistic;
  double chi_squared;
  double freedom;
  double p_value;
};

struct Summary {
  // For each axis.
  std::vector<double> eigenvalues;
  std::vector<double> canonical_correlations;
  std::vector<ChiSquaredTest> wilks;
  // For each feature; NaN if it is constant.
  std::vector<double> f;
  std::vector<double> f_p_values;
  // Axis after axis, over the features or the classes.
  std::vector<double> standardized_coefficients;
  std::vector<double> structure;
  std::vector<double> centroids;

  std::optional<ChiSquaredTest> box;
  /// Why there is none, or why it is doubtful.
  std::vector<Warning> box_notes;
  std::vector<std::size_t> dropped;
  std::vector<Warning> warnings;
};

/// Every class must have weight. Throws `SingularError` if the pooled covariance is singular even
/// without its redundant columns.
Summary summarize(const Statistics& statistics, const Execution& execution);

}  // namespace discriminant::detail
