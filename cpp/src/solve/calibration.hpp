#pragma once

// The automatic temperature and the class offsets of a model from few rows. Both follow from the
// regularised pooled covariance P = (1 - a) S + a T, and vanish as the rows become ample.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "gaussian/matrices.hpp"
#include "solve/estimate.hpp"

namespace discriminant::detail {

/// How far apart the class means lie, in squared Mahalanobis distances under P.
struct MeanSeparation {
  /// The sum of the means' squared distances from their unweighted centre, over K - 1.
  double spread = 0;
  /// The harmonic mean of the squared distance from a mean to its nearest neighbour. Unlike
  /// `spread`, it is not dominated by one distant class.
  double nearest = 0;
};

/// A class's index, after its mean's squared distance from the centre.
using RankedClass = std::pair<double, std::size_t>;

/// `product(j, k)` is the inner product under P of two means, measured from their unweighted
/// centre. `classes` lists the classes that have rows, and is reordered. Allocates nothing.
template <class Product>
MeanSeparation mean_separation(std::vector<RankedClass>& classes, const Product& product) {
  // Neighbours are sought among this many of the most central classes, to keep the cost linear in
  // K.
  constexpr std::size_t max_compared = 32;
  MeanSeparation separation;
  for (auto& [length, k] : classes) {
    length = product(k, k);
    separation.spread += length / static_cast<double>(classes.size() - 1);
  }
  const std::size_t count = std::min(classes.size(), max_compared);
  if (count < classes.size() && std::isfinite(separation.spread))
    std::nth_element(classes.begin(), classes.begin() + index(count), classes.end());
  Eigen::Array<double, Eigen::Dynamic, 1, 0, max_compared> nearest(index(count));
  nearest.setConstant(HUGE_VAL);
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      const double distance =
          std::max(0.0, classes[a].first + classes[b].first -
                            (2 * product(classes[a].second, classes[b].second)));
      nearest[index(a)] = std::min(nearest[index(a)], distance);
      nearest[index(b)] = std::min(nearest[index(b)], distance);
    }
  }
  separation.nearest = 1 / nearest.inverse().mean();
  return separation;
}

/// Above this intensity, tr(P^-1 S) is taken from the diagonals alone. The general formulas give
/// (1 - a) times that trace, which is then mostly rounding error.
inline constexpr double nearly_diagonal = 1 - 1e-7;

/// tr(P^-1 S) for a dense P of intensity a, from the diagonals of S, P and P^-1. The last is 0 in
/// dropped columns. The diagonal matrix D = P - (1 - a) S gives (1 - a) tr(P^-1 S) = p - tr(P^-1
/// D).
template <class Shrunk, class Precisions>
double whitened_trace(double intensity, const VectorXd& variances, const Shrunk& shrunk,
                      const Precisions& precisions) {
  if (intensity > nearly_diagonal) return variances.dot(precisions);
  const auto kept = static_cast<double>((precisions.array() > 0).count());
  return (kept - (shrunk - ((1 - intensity) * variances)).dot(precisions)) / (1 - intensity);
}

/// The temperature and `one_row_offset`, given a and tr(P^-1 S). `offsets` is left empty, so this
/// allocates nothing. The separation matters only if the scarcity is above 0.
Calibration calibrate(const Regularization& regularization, double intensity, double trace,
                      const MeanSeparation& separation);

/// The offset of a class of this many rows.
inline double offset_of(const Regularization& regularization, const Calibration& calibration,
                        double rows) {
  return regularization.mean_scarcity(rows) * calibration.one_row_offset / rows;
}

}  // namespace discriminant::detail
