#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "discriminant/roc.hpp"
#include "metrics/keys.hpp"
#include "metrics/pair_count.hpp"
#include "metrics/radix_sort.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The negative and the positive rows, each by descending score.
template <class Item>
std::array<std::vector<Item>, 2> rank(const Outcomes& outcomes, TaskRunner& runner) {
  const std::size_t rows = outcomes.scores.rows;
  std::array<std::vector<Item>, 2> groups;
  for (auto& group : groups) group.reserve(rows);  // pages that stay untouched cost nothing
  std::array<std::int32_t, 4096> classes{};
  for (std::size_t first = 0; first < rows; first += classes.size()) {
    runner.checkpoint();
    const std::size_t count = std::min(classes.size(), rows - first);
    outcomes.classes(first, count, classes.data());
    for (std::size_t i = 0; i < count; ++i) {
      const double weight = weight_of(outcomes.weights, first + i);
      if (weight == 0) continue;
      const double score = cell(outcomes.scores, first + i);
      if (std::isnan(score))
        fail(Cause::not_finite, "the score in {} is NaN; remove the row or score it",
             row_named(first + i));
      const auto outcome = static_cast<std::uint32_t>(classes[i]);
      if (outcome > 1) fail(Cause::label, "the outcome in {} is not 0 or 1", row_named(first + i));
      groups[outcome].push_back(Item::of(outcomes.reversed ? -score : score, weight));
    }
  }
  if (groups[0].empty() || groups[1].empty()) {
    fail(Cause::label,
         "a ROC curve needs two classes, but there are no {} rows with positive weight; check the "
         "labels and pos_label",
         groups[0].empty() ? "negative" : "positive");
  }
  std::vector<Item> spare;
  spare.reserve(std::max(groups[0].size(), groups[1].size()));
  for (auto& group : groups) RadixSort<Item>::sort(group, spare, runner);
  return groups;
}

/// Calls `visit(score, true_positives, false_positives)` with the weights at or above each distinct
/// score, descending, and returns the area under those points.
template <class Item, class Visit>
double sweep(const Outcomes& outcomes, TaskRunner& runner, const Visit& visit) {
  const auto groups = rank<Item>(outcomes, runner);
  // Scaling the totals to about 1 by powers of two is exact, and keeps their product in range.
  std::array<double, 2> scales{};
  for (std::size_t g = 0; g < 2; ++g) {
    double total = 0;
    for (const Item& item : groups[g]) total += item.weight;
    scales[g] = std::ldexp(1.0, -std::max(std::ilogb(total), -1000));
  }
  auto negative = groups[0].begin();
  auto positive = groups[1].begin();
  const auto next_key = [](auto item, const auto& group) {
    return item == group.end() ? std::numeric_limits<std::uint64_t>::max() : item->key;
  };
  double true_positives = 0;
  double false_positives = 0;
  double twice_area = 0;
  for (std::size_t step = 1; negative != groups[0].end() || positive != groups[1].end(); ++step) {
    if (step % (1U << 20U) == 0) runner.checkpoint();
    const std::uint64_t key =
        std::min(next_key(negative, groups[0]), next_key(positive, groups[1]));
    const double earlier_positives = true_positives;
    const double earlier_negatives = false_positives;
    for (; next_key(positive, groups[1]) == key; ++positive) true_positives += positive->weight;
    for (; next_key(negative, groups[0]) == key; ++negative) false_positives += negative->weight;
    twice_area += (false_positives - earlier_negatives) * scales[0] *
                  ((earlier_positives * scales[1]) + (true_positives * scales[1]));
    visit(score_of(key), true_positives, false_positives);
  }
  return std::min(1.0,
                  twice_area / (2 * (true_positives * scales[1]) * (false_positives * scales[0])));
}

template <class Visit>
double sweep(const Outcomes& outcomes, const Execution& execution, const Visit& visit) {
  if (outcomes.scores.columns != 1) fail(Cause::shape, "scores must be one column");
  TaskRunner runner(execution);
  if (!outcomes.weights) return sweep<Unweighted>(outcomes, runner, visit);
  check_weights(*outcomes.weights, outcomes.scores.rows, runner);
  return sweep<Weighted>(outcomes, runner, visit);
}

/// A threshold t with lower <= t < upper.
double between(double lower, double upper) {
  const double middle = (lower / 2) + (upper / 2);
  return middle > lower && middle < upper ? middle : lower;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

RocCurve roc_curve(const Outcomes& outcomes, const Execution& execution) {
  const double sign = outcomes.reversed ? -1 : 1;
  RocCurve curve{{}, {0}, {0}, {}, outcomes.reversed};
  curve.auc = sweep(outcomes, execution, [&](double score, double hits, double alarms) {
    curve.scores.push_back(sign * score);
    curve.true_positives.push_back(hits);
    curve.false_positives.push_back(alarms);
  });
  curve.thresholds.assign(curve.scores.size() + 1, sign * infinity);
  for (std::size_t i = 1; i < curve.scores.size(); ++i) {
    const auto [lower, upper] = std::minmax(curve.scores[i - 1], curve.scores[i]);
    curve.thresholds[i] = between(lower, upper);
  }
  curve.thresholds.back() *= -1;
  return curve;
}

double roc_auc(const Outcomes& outcomes, const Execution& execution) {
  if (const auto area = area_by_pairs(outcomes, execution)) return *area;
  return sweep(outcomes, execution, [](double, double, double) {});
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
