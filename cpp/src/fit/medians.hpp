#pragma once

// Centres and scales that fewer than half the rows cannot spoil.

#include <cstddef>
#include <vector>

#include "fit/sorted_rows.hpp"

namespace discriminant::detail {

/// The least value with this share of them at or below it; 0 of none. It reorders them.
double quantile(std::vector<double>& values, double share);

/// Of one value for each of a group's rows.
struct Spread {
  std::vector<double> medians;  ///< of each class
  /// The median distance from those, scaled to a Gaussian's deviation, and at least the grain.
  double deviation = 0;
  /// The step of discrete values: the least distance from a median, or if most values lie on
  /// theirs, the median of the distinct other distances. 0 if there are none.
  double grain = 0;
  /// Whether the grain is the only distance there is, and so may itself be an error.
  bool lone_step = false;
};

/// Values are `stride` apart. Those that are NaN do not count, nor those whose `kept` is 0.
Spread spread_of(const Group& group, const double* values, std::size_t stride, const double* kept);

}  // namespace discriminant::detail
