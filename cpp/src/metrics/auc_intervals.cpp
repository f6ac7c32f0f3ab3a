// Intervals and tests for the AUC, from DeLong's variance of one AUC or of a paired difference.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "discriminant/intervals.hpp"
#include "discriminant/roc.hpp"
#include "metrics/radix_sort.hpp"
#include "metrics/sampling.hpp"
#include "metrics/wilson.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

/// What each of two compared areas adds to the variance, in imagined units.
constexpr double imagined_in_difference = 0.2;

/// The centred placement value of a row whose score is that of `point`: the fraction of the other
/// class that it is correctly ranked against, minus the AUC, which is the mean of those fractions.
double placement(const RocCurve& curve, std::size_t point, bool positive) {
  const std::vector<double>& other = positive ? curve.false_positives : curve.true_positives;
  const double ahead = ((other[point - 1] / other.back()) + (other[point] / other.back())) / 2;
  return (positive ? 1 - ahead : ahead) - curve.auc;
}

double class_weight(const RocCurve& curve, bool positive) {
  return positive ? curve.true_positives.back() : curve.false_positives.back();
}

double class_rows(const RocCurve& curve, bool positive) {
  const double weight = class_weight(curve, positive);
  const Sampling& sampling = curve.sampling;
  return sampling.fractional ? square(weight / sampling.weight_norms.at(positive ? 1 : 0)) : weight;
}

double smaller_class(const RocCurve& curve) {
  return std::min(class_rows(curve, false), class_rows(curve, true));
}

/// DeLong's variance for independent rows, from the weighted sums of squared placement values of
/// the negative rows and of the positive rows.
double variance_from(const RocCurve& curve, const std::array<double, 2>& squares) {
  if (smaller_class(curve) <= 1) return NAN;
  return (squares[0] / class_weight(curve, false) / (class_rows(curve, false) - 1)) +
         (squares[1] / class_weight(curve, true) / (class_rows(curve, true) - 1));
}

double variance_over_rows(const RocCurve& curve) {
  std::array<double, 2> squares{};
  for (std::size_t i = 1; i < curve.thresholds.size(); ++i) {
    const double negative = placement(curve, i, false);
    const double positive = placement(curve, i, true);
    squares[0] += (curve.false_positives[i] - curve.false_positives[i - 1]) * negative * negative;
    squares[1] += (curve.true_positives[i] - curve.true_positives[i - 1]) * positive * positive;
  }
  return variance_from(curve, squares);
}

/// Adds a row's placement value to its group, which gives Obuchowski's variance for clustered rows.
void add_placement(GroupResiduals<2>& residuals, const Outcomes& outcomes, const RocCurve& curve,
                   std::size_t row, bool positive, double value) {
  const double share = weight_of(outcomes.weights, row) / class_weight(curve, positive);
  auto& sums = entry_of_group(residuals.groups, outcomes.groups, row)[positive ? 1 : 0];
  sums.share += share;
  sums.residual += share * value;
}

/// A variance, and the degrees of freedom of its estimate.
struct Uncertainty {
  double variance;
  double df = normal_df;

  /// Allows for groups, which never make an estimate more certain than independent rows would.
  /// `imagined` is the number of imagined units that are added to their variance.
  void widen(const std::optional<GroupVariance>& over, double imagined) {
    if (!over) return;
    const double own = over->variance + (imagined * imagined_group / square(over->groups));
    if (!(own <= variance) && !std::isnan(variance)) variance = own;
    df = std::min(df, over->groups - 1);
  }
};

Uncertainty uncertainty_of(const RocCurve& curve, double imagined) {
  Uncertainty result{variance_over_rows(curve) + (imagined / square(smaller_class(curve)))};
  result.widen(curve.over_groups, imagined);
  result.variance *= design_effect(curve.sampling);
  return result;
}

double imagined_units(AucMethod method) {
  require(method != AucMethod::logit, Cause::option,
          "a difference has no logit; use the method 'score' or 'wald'");
  return method == AucMethod::score ? imagined_in_difference : 0;
}

/// A variance under which the difference between two curves' shortfalls is not significant.
double shortfall_variance(const RocCurve& a, const RocCurve& b, AucMethod method) {
  const double bias = shortfall(a.sampling, a.auc, 0.5) - shortfall(b.sampling, b.auc, 0.5);
  return method == AucMethod::score ? square(bias) / 3 : 0;
}

AucComparison test_of(const RocCurve& a, const RocCurve& b, Uncertainty uncertainty,
                      AucMethod method) {
  const double difference = a.auc - b.auc;
  const double variance = uncertainty.variance + shortfall_variance(a, b, method);
  const double df = uncertainty.df;
  const double z = variance == 0 && difference == 0 ? 0 : difference / std::sqrt(variance);
  return {difference, z, two_tails(z, df), variance, df};
}

Interval score_interval(const RocCurve& curve, double level) {
  const double z = critical_value(level, normal_df);
  const double rows = effective_rows(curve.auc, variance_over_rows(curve), smaller_class(curve), 1);
  const Interval over_rows = wilson_limits(curve.auc, rows / design_effect(curve.sampling), z);
  if (!curve.over_groups || std::isnan(over_rows.low)) return over_rows;
  const double fewer = rows_over_groups(curve.auc, *curve.over_groups, curve.sampling, level);
  return hull(wilson_limits(curve.auc, fewer, z), over_rows);
}

constexpr std::size_t run_rows = 2048;
using Run = std::array<std::int32_t, run_rows>;

Run classes_from(const Outcomes& outcomes, std::size_t first) {
  Run classes{};
  outcomes.classes(first, std::min(run_rows, outcomes.scores.rows - first), classes.data());
  return classes;
}

/// Finds the rows' placement values by sorting the rows and walking the curve once, which is many
/// times faster than a binary search for each row.
class Placements {
 public:
  explicit Placements(const Execution& execution) : runner_(execution) {}

  /// Calls `visit(row, positive, placement, saved)` for each row of positive weight. `saved` refers
  /// to a number for that row which persists between calls, so that two curves can be paired.
  template <class Visit>
  void for_each(const Outcomes& outcomes, const RocCurve& curve, const Visit& visit) {
    const auto key = [&](double score) { return key_of(curve.reversed ? -score : score); };
    const std::size_t rows = outcomes.scores.rows;
    saved_.resize(rows);
    ranked_.clear();
    ranked_.reserve(rows);
    for (std::size_t first = 0; first < rows; first += run_rows) {
      runner_.checkpoint();
      const Run classes = classes_from(outcomes, first);
      for (std::size_t i = first; i < std::min(rows, first + run_rows); ++i) {
        if (weight_of(outcomes.weights, i) == 0) continue;
        ranked_.push_back(
            {key(value_at(outcomes.scores, i)), (2 * i) + (classes[i - first] == 1 ? 1 : 0)});
      }
    }
    RadixSort<Row>::sort(ranked_, spare_, runner_);
    std::size_t point = 1;
    for (std::size_t i = 0; i < ranked_.size(); ++i) {
      constexpr std::size_t ahead = 64;
      if (i % run_rows == 0) runner_.checkpoint();
      if (i + ahead < ranked_.size()) __builtin_prefetch(&saved_[ranked_[i + ahead].place / 2]);
      const auto [own, place] = ranked_[i];
      while (point <= curve.scores.size() && key(curve.scores[point - 1]) < own) ++point;
      require(point <= curve.scores.size(), Cause::argument,
              "the curve is not that of these scores");
      visit(place / 2, place % 2 == 1, placement(curve, point, place % 2 == 1), saved_[place / 2]);
    }
  }

 private:
  struct Row {
    std::uint64_t key;
    std::size_t place;  // twice the row's index, plus 1 if it is positive
  };

  TaskRunner runner_;
  std::vector<Row> ranked_;
  std::vector<Row> spare_;
  std::vector<double> saved_;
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

Uncertainty paired_uncertainty(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                               const RocCurve& curve_b, double imagined,
                               const Execution& execution) {
  check_paired(a, b);
  Placements placements(execution);
  placements.for_each(
      a, curve_a,
      [](std::size_t /*row*/, bool /*positive*/, double own, double& saved) { saved = own; });
  std::array<double, 2> squares{};
  // The two curves may have different groups, and the larger variance counts.
  GroupResiduals<2> by_a;
  GroupResiduals<2> by_b;
  placements.for_each(b, curve_b, [&](std::size_t row, bool positive, double own, double saved) {
    squares[positive ? 1 : 0] += weight_of(b.weights, row) * (saved - own) * (saved - own);
    if (a.groups != nullptr) add_placement(by_a, a, curve_a, row, positive, saved - own);
    if (b.groups != nullptr) add_placement(by_b, b, curve_b, row, positive, saved - own);
  });
  // An imagined row could be ranked differently by the two scores only as far as they disagree on
  // the others. That is the variance of the difference over the one of uncorrelated scores.
  const double variance = variance_from(curve_a, squares);
  const double unit = 1 / square(smaller_class(curve_a));
  double both = 2 * imagined;
  if (both > 0) {
    const double apart = variance_over_rows(curve_a) + variance_over_rows(curve_b);
    both *= std::min((variance + (both * unit)) / (apart + (both * unit)), 1.0);
  }
  Uncertainty result{variance + (both * unit)};
  if (a.groups != nullptr) result.widen(by_a.variance(), both);
  if (b.groups != nullptr) result.widen(by_b.variance(), both);
  result.variance *= std::max(design_effect(curve_a.sampling), design_effect(curve_b.sampling));
  return result;
}

}  // namespace

double auc_variance(const RocCurve& curve) { return uncertainty_of(curve, 0).variance; }

double auc_difference_variance(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                               const RocCurve& curve_b, const Execution& execution) {
  return paired_uncertainty(a, curve_a, b, curve_b, 0, execution).variance;
}

std::pair<double, double> auc_interval(const RocCurve& curve, double level, AucMethod method) {
  const double area = curve.auc;
  if (method != AucMethod::score) {
    const auto [variance, df] = uncertainty_of(curve, 0);
    const double margin = critical_value(level, df) * std::sqrt(variance);
    if (method == AucMethod::wald)
      return {std::clamp(area - margin, 0.0, 1.0), std::clamp(area + margin, 0.0, 1.0)};
    // Without a variance the logit has no standard error, and the score interval takes its place.
    constexpr double rounding = 1e-24;
    if (variance > rounding) {
      const double factor = std::exp(margin / (area * (1 - area)));
      return {area / (area + ((1 - area) * factor)), area / (area + ((1 - area) / factor))};
    }
  }
  const auto [low, high] = score_interval(curve, level);
  return {low, std::min(high + shortfall(curve.sampling, area, 0.5), 1.0)};
}

AucComparison compare_aucs(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                           const RocCurve& curve_b, const Execution& execution, AucMethod method) {
  return test_of(curve_a, curve_b,
                 paired_uncertainty(a, curve_a, b, curve_b, imagined_units(method), execution),
                 method);
}

AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b, AucMethod method) {
  const Uncertainty first = uncertainty_of(a, imagined_units(method));
  const Uncertainty second = uncertainty_of(b, imagined_units(method));
  return test_of(a, b, {first.variance + second.variance, std::min(first.df, second.df)}, method);
}

Interval difference_interval(const AucComparison& test, double level) {
  const double margin = critical_value(level, test.degrees_of_freedom) * std::sqrt(test.variance);
  return {std::clamp(test.difference - margin, -1.0, 1.0),
          std::clamp(test.difference + margin, -1.0, 1.0)};
}

Sampling sampling_at(const Outcomes& outcomes, const RocCurve& curve, std::size_t point,
                     std::size_t positive, const Execution& execution) {
  require(point <= curve.scores.size(), Cause::argument, "the curve has no point {}", point);
  Sampling sampling = curve.sampling;
  if (positive == 0) std::reverse(sampling.weight_norms.begin(), sampling.weight_norms.end());
  if (outcomes.groups == nullptr) return sampling;
  const auto predicted = [&](std::size_t first, std::size_t count, std::int32_t* out) {
    for (std::size_t i = 0; i < count; ++i) {
      const double score = value_at(outcomes.scores, first + i);
      const bool called = point > 0 && (curve.reversed ? score <= curve.scores[point - 1]
                                                       : score >= curve.scores[point - 1]);
      out[i] = called ? 1 : 0;
    }
  };
  const Predictions predictions{outcomes.scores.rows, outcomes.classes, predicted, outcomes.weights,
                                outcomes.groups};
  sampling.groups = sampling_of(predictions, 2, 1, execution).groups;
  return sampling;
}

std::optional<Warning> weight_warning(const RocCurve& curve) {
  return whole_weight_warning({class_weight(curve, false), class_weight(curve, true)},
                              curve.sampling);
}

}  // namespace DISCRIMINANT_ABI

void detail::add_sampling(RocCurve& curve, const Outcomes& outcomes, const Execution& execution) {
  const Predictions rows{outcomes.scores.rows, outcomes.classes, outcomes.classes,
                         outcomes.weights};
  curve.sampling = sampling_of(rows, 2, 1, execution);
  curve.sampling.cross_validated = outcomes.cross_validated;
  if (outcomes.groups == nullptr) return;
  GroupResiduals<2> residuals;
  Placements(execution).for_each(
      outcomes, curve, [&](std::size_t row, bool positive, double value, double /*saved*/) {
        add_placement(residuals, outcomes, curve, row, positive, value);
      });
  curve.over_groups = residuals.variance();
}

}  // namespace discriminant
