// DeLong's variances, and the interval and the test that rest on them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "discriminant/roc.hpp"
#include "metrics/keys.hpp"
#include "metrics/normal.hpp"
#include "metrics/radix_sort.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

/// For a row that enters at `point`: the share of the other class that it is ranked rightly
/// against, less the mean of that share over its class, which is the area.
double placement(const RocCurve& curve, std::size_t point, bool positive) {
  const std::vector<double>& other = positive ? curve.false_positives : curve.true_positives;
  const double ahead = ((other[point - 1] / other.back()) + (other[point] / other.back())) / 2;
  return (positive ? 1 - ahead : ahead) - curve.auc;
}

/// From the weighted sums of squared placements of the negative and the positive rows.
double variance_from(const RocCurve& curve, const std::array<double, 2>& squares) {
  const double negatives = curve.false_positives.back();
  const double positives = curve.true_positives.back();
  if (negatives <= 1 || positives <= 1) return std::numeric_limits<double>::quiet_NaN();
  return (squares[0] / negatives / (negatives - 1)) + (squares[1] / positives / (positives - 1));
}

constexpr std::size_t run_rows = 2048;
using Run = std::array<std::int32_t, run_rows>;

Run classes_from(const Outcomes& outcomes, std::size_t first) {
  Run classes{};
  outcomes.classes(first, std::min(run_rows, outcomes.scores.rows - first), classes.data());
  return classes;
}

/// Finds the rows' placements by sorting them and walking the curve once, which is many times as
/// quick as a search for each.
class Placements {
 public:
  explicit Placements(const Execution& execution) : runner_(execution) {}

  /// Calls `visit(row, positive, placement, kept)` for each row with weight. `kept` is a number of
  /// that row's own, which lasts from call to call.
  template <class Visit>
  void for_each(const Outcomes& outcomes, const RocCurve& curve, const Visit& visit) {
    const auto key = [&](double score) { return key_of(curve.reversed ? -score : score); };
    const std::size_t rows = outcomes.scores.rows;
    kept_.resize(rows);
    ranked_.clear();
    ranked_.reserve(rows);
    for (std::size_t first = 0; first < rows; first += run_rows) {
      runner_.checkpoint();
      const Run classes = classes_from(outcomes, first);
      for (std::size_t i = first; i < std::min(rows, first + run_rows); ++i) {
        if (weight_of(outcomes.weights, i) == 0) continue;
        ranked_.push_back(
            {key(cell(outcomes.scores, i)), (2 * i) + (classes[i - first] == 1 ? 1 : 0)});
      }
    }
    RadixSort<Row>::sort(ranked_, spare_, runner_);
    std::size_t point = 1;
    for (std::size_t i = 0; i < ranked_.size(); ++i) {
      constexpr std::size_t ahead = 64;
      if (i % run_rows == 0) runner_.checkpoint();
      if (i + ahead < ranked_.size()) __builtin_prefetch(&kept_[ranked_[i + ahead].place / 2]);
      const auto [own, place] = ranked_[i];
      while (point <= curve.scores.size() && key(curve.scores[point - 1]) < own) ++point;
      require(point <= curve.scores.size(), Cause::argument,
              "the curve is not that of these scores");
      visit(place / 2, place % 2 == 1, placement(curve, point, place % 2 == 1), kept_[place / 2]);
    }
  }

 private:
  struct Row {
    std::uint64_t key;
    std::size_t place;  // twice the row's number, plus 1 if it is positive
  };

  TaskRunner runner_;
  std::vector<Row> ranked_;
  std::vector<Row> spare_;
  std::vector<double> kept_;
};

void check_paired(const Outcomes& a, const Outcomes& b) {
  const std::size_t rows = a.scores.rows;
  require(rows == b.scores.rows, Cause::shape,
          "the curves have {} and {} rows; a paired test needs two scores for the same rows, and "
          "other rows need `paired=False`",
          rows, b.scores.rows);
  for (std::size_t first = 0; first < rows; first += run_rows) {
    const Run ours = classes_from(a, first);
    const Run theirs = classes_from(b, first);
    for (std::size_t i = first; i < std::min(rows, first + run_rows); ++i) {
      if (ours[i - first] == theirs[i - first] &&
          weight_of(a.weights, i) == weight_of(b.weights, i))
        continue;
      fail(Cause::label,
           "the curves differ in the outcome or weight of {}; a paired test needs two scores for "
           "the same rows, and other rows need `paired=False`",
           row_named(i));
    }
  }
}

}  // namespace

double auc_variance(const RocCurve& curve) {
  std::array<double, 2> squares{};
  for (std::size_t i = 1; i < curve.thresholds.size(); ++i) {
    const double negative = placement(curve, i, false);
    const double positive = placement(curve, i, true);
    squares[0] += (curve.false_positives[i] - curve.false_positives[i - 1]) * negative * negative;
    squares[1] += (curve.true_positives[i] - curve.true_positives[i - 1]) * positive * positive;
  }
  return variance_from(curve, squares);
}

double auc_difference_variance(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                               const RocCurve& curve_b, const Execution& execution) {
  check_paired(a, b);
  Placements placements(execution);
  placements.for_each(
      a, curve_a,
      [](std::size_t /*row*/, bool /*positive*/, double own, double& kept) { kept = own; });
  std::array<double, 2> squares{};
  placements.for_each(b, curve_b, [&](std::size_t row, bool positive, double own, double kept) {
    squares[positive ? 1 : 0] += weight_of(b.weights, row) * (kept - own) * (kept - own);
  });
  return variance_from(curve_a, squares);
}

std::pair<double, double> auc_interval(const RocCurve& curve, double level) {
  const double reach = normal_reach(level) * std::sqrt(auc_variance(curve));
  return {std::clamp(curve.auc - reach, 0.0, 1.0), std::clamp(curve.auc + reach, 0.0, 1.0)};
}

AucComparison compare_aucs(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                           const RocCurve& curve_b, const Execution& execution) {
  const double variance = auc_difference_variance(a, curve_a, b, curve_b, execution);
  return test_of(curve_a.auc - curve_b.auc, variance);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
