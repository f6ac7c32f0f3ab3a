#include "fit/robust_estimators.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace discriminant::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

using Iterator = std::vector<double>::iterator;

/// A branch-free partition: moves the values below `limit` to the front, and returns their end.
Iterator partitioned(Iterator first, Iterator end, double limit) {
  for (auto at = first; at != end; ++at) {
    const double own = *at;
    *at = *first;
    *first = own;
    first += static_cast<int>(own < limit);
  }
  return first;
}

/// Every point from `lower` to `upper` is a median. They differ only for an even count.
struct MedianInterval {
  double lower = 0;
  double upper = 0;
  std::size_t count = 0;

  [[nodiscard]] double midpoint() const { return (lower / 2) + (upper / 2); }
};

MedianInterval median_interval(std::vector<double>& values) {
  const double lower = quantile(values, 0.5);
  double next = infinity;
  std::size_t above = 0;
  for (const double value : values) {
    next = value > lower ? std::min(next, value) : next;
    above += value > lower ? 1 : 0;
  }
  return {lower, above > 0 && 2 * above == values.size() ? next : lower, values.size()};
}

/// The median of the classes' midpoints, each weighted by its count.
double overall_median(std::vector<MedianInterval> classes) {
  std::sort(classes.begin(), classes.end(),
            [](const auto& a, const auto& b) { return a.midpoint() < b.midpoint(); });
  std::size_t total = 0;
  for (const MedianInterval& own : classes) total += own.count;
  const auto half_way_from = [total](auto end) {
    for (std::size_t count = end->count; 2 * count < total;) count += (++end)->count;
    return end->midpoint();
  };
  return (half_way_from(classes.begin()) / 2) + (half_way_from(classes.rbegin()) / 2);
}

}  // namespace

double quantile(std::vector<double>& values, double share) {
  // This is quickselect. The factor just below 1 stops rounding from pushing a whole-number rank up
  // to the next one.
  const double wanted = share * static_cast<double>(values.size()) * (1 - 1e-12);
  const auto reaches = [&](Iterator at) {
    return static_cast<double>(at - values.begin()) >= wanted;
  };
  double pivot = 0;
  auto first = values.begin();
  auto end = values.end();
  // Each pivot is the median of three pseudo-random picks, so that sorted or periodic data are not
  // a worst case. The seed is fixed.
  for (std::uint64_t state = 1; first != end;) {
    const auto pick = [&] {
      state = (state * 6364136223846793005U) + 1442695040888963407U;
      return first[static_cast<std::ptrdiff_t>((state >> 16U) %
                                               static_cast<std::uint64_t>(end - first))];
    };
    const double a = pick();
    const double b = pick();
    pivot = std::clamp(pick(), std::min(a, b), std::max(a, b));
    auto middle = partitioned(first, end, pivot);
    // The pivot is the minimum, so split off the values that equal it.
    if (middle == first) {
      if (pivot == infinity) break;
      middle = partitioned(first, end, std::nextafter(pivot, infinity));
      if (reaches(middle)) break;
    }
    (reaches(middle) ? end : first) = middle;
  }
  return pivot;
}

// With an even count, any point between the two middle values is a median. This takes the one
// nearest to the overall median. The choice does not depend on the column's sign, and if exactly
// half of a class is gross errors, it follows the good half.
MedianAndMad median_and_mad(const Group& group, const double* values, std::size_t stride,
                            const double* kept) {
  // The usable values, class by class. They are then replaced by their absolute deviations from
  // their class's median.
  std::vector<double> distances;
  distances.reserve(group.rows());
  std::vector<double> own;
  std::vector<MedianInterval> intervals;
  for (std::size_t k = 0; k < group.classes; ++k) {
    own.clear();
    for (std::size_t i = group.start(k); i < group.start(k + 1); ++i) {
      if (kept[i] > 0 && !std::isnan(values[i * stride])) own.push_back(values[i * stride]);
    }
    intervals.push_back(median_interval(own));
    distances.insert(distances.end(), own.begin(), own.end());
  }
  const double centre = overall_median(intervals);
  MedianAndMad estimate;
  double min_deviation = infinity;
  auto distance = distances.begin();
  for (const auto& [lower, upper, count] : intervals) {
    const double median = estimate.medians.emplace_back(std::clamp(centre, lower, upper));
    for (std::size_t i = 0; i < count; ++i, ++distance) {
      *distance = *distance == median ? 0 : std::abs(*distance - median);
      if (*distance > 0) min_deviation = std::min(min_deviation, *distance);
    }
  }
  const double middle = quantile(distances, 0.5);
  if (middle == 0) {
    distances.erase(distances.begin(),
                    partitioned(distances.begin(), distances.end(), min_deviation));
    std::sort(distances.begin(), distances.end());
    // Deviations above and below the median that differ only by rounding count as one.
    const auto are_equal = [](double less, double more) { return more <= less * (1 + 1e-6); };
    distances.erase(std::unique(distances.begin(), distances.end(), are_equal), distances.end());
    estimate.has_single_step = distances.size() == 1;
  }
  estimate.quantisation_step = middle > 0 ? min_deviation : quantile(distances, 0.5);
  estimate.deviation = std::max(1.482602218505602 * middle, estimate.quantisation_step);
  return estimate;
}

namespace {

/// For each column v, the direction a = C^-1 v / sqrt(v'C^-1 v), where C is the covariance. The
/// projection a'r of a residual r then has unit variance.
MatrixXd unit_variance_directions(const MatrixXd& vectors, const Whitener& whitener,
                                  TaskRunner& runner) {
  Solved solved = whitener.solve(vectors, runner);
  for (Index c = 0; c < vectors.cols(); ++c) {
    const double length = solved.squared_lengths[c];
    solved.columns.col(c) *= length > 0 ? 1 / std::sqrt(length) : 0;
  }
  return solved.columns;
}

}  // namespace

// The rows of a tight cluster all have about the same distance, so starting vectors that are evenly
// spaced by distance include one of them. From the best start, fixed-point iteration (as in
// FastICA) then increases the third moment for one direction, and the fourth for the other.
MatrixXd projection_pursuit(const MatrixXd& residuals, const VectorXd& distances,
                            const Whitener& whitener, TaskRunner& runner) {
  constexpr Index starts = 48;
  constexpr int steps = 8;
  MatrixXd vectors(residuals.rows(), starts);
  vectors.col(0) = residuals * (distances / static_cast<double>(distances.size()));
  for (Index c = 1; c < starts; ++c)
    vectors.col(c) = residuals.col((residuals.cols() - 1) * c / (starts - 1));
  const MatrixXd candidates = unit_variance_directions(vectors, whitener, runner);
  const MatrixXd along = inner_products(residuals, candidates, runner);

  MatrixXd directions(residuals.rows(), 2);
  for (Index c = 0; c < 2; ++c) {
    const auto moment_weights = [&](const VectorXd& z) -> VectorXd {
      const VectorXd squares = z.cwiseAbs2() / static_cast<double>(z.size());
      return c == 0 ? squares : squares.cwiseProduct(z);
    };
    VectorXd moments(starts);
    for (Index s = 0; s < starts; ++s)
      moments[s] = std::abs(moment_weights(along.col(s)).dot(along.col(s)));
    Index best = 0;
    moments.maxCoeff(&best);
    VectorXd direction = candidates.col(best);
    for (int step = 0; step < steps; ++step) {
      direction = unit_variance_directions(
          residuals * moment_weights(residuals.transpose() * direction), whitener, runner);
    }
    directions.col(c) = direction;
  }
  return directions;
}

}  // namespace discriminant::detail
