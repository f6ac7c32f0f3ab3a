// Partial and multi-class areas.

#include <algorithm>
#include <cmath>
#include <limits>

#include "discriminant/roc.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

double partial_auc(const RocCurve& curve, Rate rate, double from, double to, bool standardize) {
  if (from > to) std::swap(from, to);
  if (!(from >= 0 && from < to && to <= 1))
    fail(Cause::option, "a partial area needs two different rates from 0 to 1, not {} and {}", from,
         to);
  const double negatives = curve.false_positives.back();
  const auto rates_at = [&](std::size_t i) {  // the one integrated over, then the other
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
                       : (1 + gain) / 2;  // the diagonal itself may round below
}

// The mean over b of a's area against b is a's area against all others with each class weighted
// equally, so one-vs-one also takes just one sort per class.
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
