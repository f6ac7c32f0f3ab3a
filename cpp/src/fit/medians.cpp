#include "fit/medians.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace discriminant::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

using Iterator = std::vector<double>::iterator;

/// Moves the values below a limit to the front, with no branch on them. Returns their end.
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
  // The margin keeps a whole number of values from being rounded up.
  const double wanted = share * static_cast<double>(values.size()) * (1 - 1e-12);
  const auto reaches = [&](Iterator at) {
    return static_cast<double>(at - values.begin()) >= wanted;
  };
  double pivot = 0;
  auto first = values.begin();
  auto end = values.end();
  // Pivots come from a fixed pseudo-random sequence, which no order of real rows is at odds with.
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
    if (middle == first) {  // the pivot is the least, so its equals go
      if (pivot == infinity) break;
      middle = partitioned(first, end, std::nextafter(pivot, infinity));
      if (reaches(middle)) break;
    }
    (reaches(middle) ? end : first) = middle;
  }
  return pivot;
}

// Of a class's medians, the one nearest to the other classes is taken. That does not depend on the
// column's sign, and where half a class is gross errors, it sides with the other half.
Spread spread_of(const Group& group, const double* values, std::size_t stride, const double* kept) {
  // The values that count, class after class. They become distances from their medians.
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
  Spread spread;
  double least = infinity;
  auto distance = distances.begin();
  for (const auto& [lower, upper, count] : intervals) {
    const double median = spread.medians.emplace_back(std::clamp(centre, lower, upper));
    for (std::size_t i = 0; i < count; ++i, ++distance) {
      *distance = *distance == median ? 0 : std::abs(*distance - median);
      if (*distance > 0) least = std::min(least, *distance);
    }
  }
  const double middle = quantile(distances, 0.5);
  if (middle == 0) {
    distances.erase(distances.begin(), partitioned(distances.begin(), distances.end(), least));
    std::sort(distances.begin(), distances.end());
    // Steps up and down differ by rounding.
    const auto are_alike = [](double less, double more) { return more <= less * (1 + 1e-6); };
    distances.erase(std::unique(distances.begin(), distances.end(), are_alike), distances.end());
    spread.lone_step = distances.size() == 1;
  }
  spread.grain = middle > 0 ? least : quantile(distances, 0.5);
  spread.deviation = std::max(1.482602218505602 * middle, spread.grain);
  return spread;
}

}  // namespace discriminant::detail
