#pragma once

// Centres and scales that fewer than half the rows cannot spoil.

#include <cstddef>
#include <vector>

#include "inference/sorted_rows.hpp"

namespace discriminant::detail {

struct Weighted {
  double value;
  double weight;
};

/// The least value with this share of the weight at or below it; 0 of none. It reorders them.
double quantile(std::vector<Weighted>& values, double share);

/// Of one value for each of a group's rows.
struct Spread {
  std::vector<double> medians;  ///< of each class
  /// The median distance from those, scaled to a Gaussian's deviation, and at least the grain.
  double deviation;
  /// The step of discrete values: the least distance from a median, or if most values lie on
  /// theirs, the median of the other distances. 0 if there are none.
  double grain;
  double weight;  ///< of the values that count
};

/// Values are `stride` apart. Those that are NaN or have no weight do not count.
Spread spread_of(const Group& group, const double* values, std::size_t stride,
                 const double* weights);

}  // namespace discriminant::detail
