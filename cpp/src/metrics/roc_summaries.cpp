// Summaries of a ROC curve: operating points, partial AUC and multiclass AUC.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "discriminant/roc.hpp"
#include "support/checks.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

// Choosing an operating point on a curve.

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
  // No threshold lies below a score of -infinity, so one end of the curve may be unattainable.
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

// Partial and multiclass AUC.

double partial_auc(const RocCurve& curve, Rate rate, double from, double to, bool standardize) {
  if (from > to) std::swap(from, to);
  require(from >= 0 && from < to && to <= 1, Cause::option,
          "a partial area needs two different rates from 0 to 1, not {} and {}", from, to);
  const double negatives = curve.false_positives.back();
  // Returns the rate that is integrated over, and then the other rate.
  const auto rates_at = [&](std::size_t i) {
    const double sensitivity = curve.true_positives[i] / curve.true_positives.back();
    const double specificity = (negatives - curve.false_positives[i]) / negatives;
    return rate == Rate::sensitivity ? std::pair(sensitivity, specificity)
                                     : std::pair(specificity, sensitivity);
  };
  double area = 0;
  for (std::size_t i = 1; i < curve.thresholds.size(); ++i) {
    const auto [x0, y0] = rates_at(i - 1);
    const auto [x1, y1] = rates_at(i);
    const double left = std::max(from, std::min(x0, x1));
    const double right = std::min(to, std::max(x0, x1));
    if (left >= right) continue;
    area += (right - left) * (y0 + ((y1 - y0) * ((((left + right) / 2) - x0) / (x1 - x0))));
  }
  if (!standardize) return area;
  const double perfect = to - from;
  const double chance = perfect * (1 - ((from + to) / 2));
  const double gain = (area - chance) / (perfect - chance);
  return gain < -1e-12 ? std::numeric_limits<double>::quiet_NaN()
                       // The tolerance allows for rounding at exactly chance.
                       : (1 + gain) / 2;
}

// The mean over classes b of the AUC of a against b equals the AUC of a against all the rest, with
// the classes weighted equally. So one-vs-one also needs only one sort per class.
double multiclass_auc(const Outcomes& outcomes, Averaging averaging, const Execution& execution) {
  const std::size_t rows = outcomes.scores.rows;
  const std::size_t classes = outcomes.scores.columns;
  TaskRunner runner(execution);
  if (outcomes.weights) check_weights(*outcomes.weights, rows, runner);
  std::vector<std::int32_t> labels(rows);
  outcomes.classes(0, rows, labels.data());
  std::vector<double> totals(classes);
  for (std::size_t i = 0; i < rows; ++i) {
    const auto k = static_cast<std::size_t>(labels[i]);
    if (k >= classes) fail(Cause::shape, "the class of {} has no column of scores", row_named(i));
    totals[k] += weight_of(outcomes.weights, i);
  }
  for (std::size_t k = 0; k < classes; ++k) {
    if (totals[k] > 0) continue;
    fail(Cause::label, "{} has no rows of positive weight; leave it out", class_named(k));
  }

  Outcomes binary = outcomes;
  std::vector<double> balanced(averaging == Averaging::one_vs_one ? rows : 0);
  for (std::size_t i = 0; i < balanced.size(); ++i) {
    balanced[i] = weight_of(outcomes.weights, i) / totals[static_cast<std::size_t>(labels[i])];
  }
  if (!balanced.empty()) binary.weights = row_major(balanced.data(), rows, 1);
  double sum = 0;
  for (std::size_t k = 0; k < classes; ++k) {
    runner.checkpoint();
    binary.scores = column(outcomes.scores, k);
    binary.classes = [&](std::size_t first, std::size_t count, std::int32_t* out) {
      for (std::size_t i = 0; i < count; ++i) {
        out[i] = static_cast<std::size_t>(labels[first + i]) == k ? 1 : 0;
      }
    };
    sum += roc_auc(binary, execution);
  }
  return sum / static_cast<double>(classes);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
