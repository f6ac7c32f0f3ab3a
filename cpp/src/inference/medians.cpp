#include "inference/medians.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

namespace discriminant::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

using WeightedIterator = std::vector<Weighted>::iterator;

/// Moves the values below a limit to the front, with no branch on them. Returns their end and
/// weight.
std::pair<WeightedIterator, double> partitioned(WeightedIterator first, WeightedIterator end,
                                                double limit) {
  double weight = 0;
  for (auto at = first; at != end; ++at) {
    const Weighted own = *at;
    const bool below = own.value < limit;
    *at = *first;
    *first = own;
    first += static_cast<int>(below);
    weight += own.weight * static_cast<int>(below);
  }
  return {first, weight};
}

}  // namespace

double quantile(std::vector<Weighted>& values, double share) {
  double total = 0;
  for (const Weighted& each : values) total += each.weight;
  // The margin settles an even split alike, whatever the order of the sums.
  double wanted = share * total * (1 - 1e-12);
  double pivot = 0;
  auto first = values.begin();
  auto end = values.end();
  // Pivots come from a fixed pseudo-random sequence, which no order of real rows is at odds with.
  for (std::uint64_t state = 1; first != end;) {
    const auto pick = [&] {
      state = (state * 6364136223846793005U) + 1442695040888963407U;
      return first[static_cast<std::ptrdiff_t>((state >> 16U) %
                                               static_cast<std::uint64_t>(end - first))]
          .value;
    };
    const double a = pick();
    const double b = pick();
    pivot = std::clamp(pick(), std::min(a, b), std::max(a, b));
    auto [middle, below] = partitioned(first, end, pivot);
    if (middle == first) {  // the pivot is the least, so its equals go
      if (pivot == infinity) break;
      std::tie(middle, below) = partitioned(first, end, std::nextafter(pivot, infinity));
      if (below >= wanted) break;
    }
    if (below >= wanted) {
      end = middle;
    } else {
      first = middle;
      wanted -= below;
    }
  }
  return pivot;
}

Spread spread_of(const Group& group, const double* values, std::size_t stride,
                 const double* weights) {
  Spread spread{std::vector<double>(group.classes), 0, 0, 0};
  std::vector<Weighted> own;
  std::vector<Weighted> distances;
  distances.reserve(group.rows());
  double least = infinity;
  for (std::size_t k = 0; k < group.classes; ++k) {
    own.clear();
    for (std::size_t i = group.start(k); i < group.start(k + 1); ++i) {
      if (weights[i] == 0 || std::isnan(values[i * stride])) continue;
      own.push_back({values[i * stride], weights[i]});
      spread.weight += weights[i];
    }
    const double median = spread.medians[k] = quantile(own, 0.5);
    for (const auto& [value, weight] : own) {
      const double distance = value == median ? 0 : std::abs(value - median);
      distances.push_back({distance, weight});
      if (distance > 0) least = std::min(least, distance);
    }
  }
  const double middle = quantile(distances, 0.5);
  if (middle == 0) {
    distances.erase(distances.begin(),
                    partitioned(distances.begin(), distances.end(), least).first);
  }
  spread.grain = middle > 0 ? least : quantile(distances, 0.5);
  spread.deviation = std::max(1.482602218505602 * middle, spread.grain);
  return spread;
}

}  // namespace discriminant::detail
