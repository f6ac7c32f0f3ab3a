// Choosing a point on a curve.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "discriminant/roc.hpp"
#include "support/checks.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

struct Counts {
  double tp, fn, fp, tn;
};

/// The first point with the least `loss(counts)`. The counts of each class are scaled by a power of
/// two to a total near 1, so that products of whole counts are exact and ties stay ties.
template <class Loss>
std::size_t best_point(const RocCurve& curve, const Loss& loss) {
  const double positives = curve.true_positives.back();
  const double negatives = curve.false_positives.back();
  const double p = std::ldexp(1.0, -std::max(std::ilogb(positives), -1000));
  const double n = std::ldexp(1.0, -std::max(std::ilogb(negatives), -1000));
  const auto loss_at = [&](std::size_t i) {
    const double tp = curve.true_positives[i];
    const double fp = curve.false_positives[i];
    return loss(Counts{tp * p, (positives - tp) * p, fp * n, (negatives - fp) * n}, i);
  };
  // No threshold lies below a score of -infinity, which puts one end out of reach.
  const std::size_t first = point_at(curve, curve.thresholds.front());
  const std::size_t last = point_at(curve, curve.thresholds.back());
  std::size_t best = first;
  auto least = loss_at(first);
  for (std::size_t i = first + 1; i <= last; ++i) {
    const auto here = loss_at(i);
    if (here >= least) continue;
    least = here;
    best = i;
  }
  return best;
}

}  // namespace

std::size_t point_at(const RocCurve& curve, double threshold) {
  if (std::isnan(threshold)) fail(Cause::option, "threshold is NaN; give a number");
  const auto positive = [&](double score) { return (score > threshold) != curve.reversed; };
  return static_cast<std::size_t>(
      std::partition_point(curve.scores.begin(), curve.scores.end(), positive) -
      curve.scores.begin());
}

std::size_t youden_point(const RocCurve& curve) {
  return best_point(curve,
                    [](Counts c, std::size_t /*i*/) { return (c.fp * c.fn) - (c.tp * c.tn); });
}

std::size_t closest_point(const RocCurve& curve) {
  return best_point(curve, [](Counts c, std::size_t /*i*/) {
    const double missed = c.fn * (c.fp + c.tn);
    const double alarmed = c.fp * (c.tp + c.fn);
    return (missed * missed) + (alarmed * alarmed);
  });
}

std::size_t constrained_point(const RocCurve& curve, Rate rate, double least) {
  const char* name = rate == Rate::sensitivity ? "min_sensitivity" : "min_specificity";
  check_share(name, least);
  const double positives = curve.true_positives.back();
  const double negatives = curve.false_positives.back();
  const auto meets = [&](std::size_t i) {
    return (rate == Rate::sensitivity
                ? curve.true_positives[i] / positives
                : (negatives - curve.false_positives[i]) / negatives) >= least;
  };
  const std::size_t best = best_point(curve, [&](Counts c, std::size_t i) {
    if (!meets(i)) return std::pair(std::numeric_limits<double>::infinity(), 0.0);
    return rate == Rate::sensitivity ? std::pair(c.fp, c.fn) : std::pair(c.fn, c.fp);
  });
  if (meets(best)) return best;
  fail(Cause::option,
       "no threshold reaches {} = {}, because some scores are -infinity; make them finite", name,
       least);
}

std::size_t cheapest_point(const RocCurve& curve, const std::array<double, 4>& costs,
                           std::optional<double> prevalence) {
  const double false_alarm = costs[1] - costs[0];
  const double miss = costs[2] - costs[3];
  if (!std::isfinite(false_alarm) || !std::isfinite(miss))
    fail(Cause::option, "costs must be finite");
  if (prevalence) check_share("prevalence", *prevalence);
  const double positives = curve.true_positives.back();
  const double negatives = curve.false_positives.back();
  return best_point(curve, [&](Counts c, std::size_t i) {
    if (!prevalence) {
      return (false_alarm * curve.false_positives[i]) +
             (miss * (positives - curve.true_positives[i]));
    }
    return (false_alarm * (1 - *prevalence) * (curve.false_positives[i] / negatives)) +
           (miss * *prevalence * (c.fn / (c.tp + c.fn)));
  });
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
