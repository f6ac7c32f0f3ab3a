#pragma once

// The building blocks of outlier detection: medians, the median absolute deviation (MAD), and
// projection pursuit.

#include <cstddef>
#include <vector>

#include "fit/sorted_rows.hpp"
#include "gaussian/whitener.hpp"

namespace discriminant::detail {

// Robust location and scale: the median and the median absolute deviation (MAD).

/// The smallest value that has at least this fraction of the values at or below it, or 0 if there
/// are none. It reorders `values`.
double quantile(std::vector<double>& values, double share);

/// The class medians and the pooled MAD of one variable.
struct MedianAndMad {
  std::vector<double> medians;  ///< of each class
  /// The MAD about the class medians, times 1.4826 to estimate a Gaussian's standard deviation. It
  /// is at least the quantisation step.
  double deviation = 0;
  /// The spacing of discrete values: the smallest nonzero deviation from a median. If the MAD is 0,
  /// it is the median of the distinct nonzero deviations instead. 0 for a constant variable.
  double quantisation_step = 0;
  /// Whether the MAD is 0 and all nonzero deviations are equal. The quantisation step may then be
  /// an error code rather than a real level.
  bool has_single_step = false;
};

/// `values` has one value for each of the group's rows, `stride` apart. It ignores NaN, and the
/// rows whose entry in `kept` is 0.
MedianAndMad median_and_mad(const Group& group, const double* values, std::size_t stride,
                            const double* kept);

/// Projection pursuit. Returns two directions as columns, one of high skewness and one of high
/// kurtosis, scaled so that the projected residuals have unit variance. A cluster of outliers that
/// has inflated the covariance tends to lie along one of them.
///
/// `residuals` has one column per row of data, sorted by `distances`.
MatrixXd projection_pursuit(const MatrixXd& residuals, const VectorXd& distances,
                            const Whitener& whitener, TaskRunner& runner);

}  // namespace discriminant::detail
