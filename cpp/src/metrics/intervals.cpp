// Confidence intervals and tests for the AUC and for the rates of a confusion matrix. Each interval
// is Wilson's at an effective number of rows, which allows for weights, groups and shared training
// rows. tests/levels/simulation.py measures their coverage, and so checks the constants here.

#include "discriminant/intervals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "discriminant/roc.hpp"
#include "gaussian/matrices.hpp"
#include "metrics/radix_sort.hpp"
#include "metrics/sampling.hpp"
#include "support/distributions.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// The degrees of freedom of independent rows, at which the t distribution is the normal one.
constexpr double normal_df = std::numeric_limits<double>::infinity();

/// Held-out rows are not independent, as each is scored by a model that the others helped to fit.
/// If the classes do not differ, row i affects row j's score as j affects i's, which doubles the
/// variance. It grows by less if they do.
constexpr double cross_validation_effect = 2;

/// The best of all thresholds is biased as the maximum of a Brownian bridge is. The one-sided 5%
/// point of that is 2.45 standard errors, and (2.45 / 1.96)^2 is about this factor on the variance.
constexpr double optimization_effect = 1.6;

/// The weight of the imagined unit in `effective_rows`, where the units are groups. A group is a
/// mean of several rows, and so is seldom as far from the others as one row can be.
constexpr double imagined_group = 0.05;

/// What each of two compared areas adds to the variance, in imagined units.
constexpr double imagined_in_difference = 0.2;

/// The factor by which the variance exceeds that of independent rows or groups.
double design_effect(const Sampling& sampling) {
  return (sampling.cross_validated ? cross_validation_effect : 1) *
         (sampling.optimized ? optimization_effect : 1);
}

/// The number of independent rows at which a proportion `p` would have this variance, which was
/// estimated from `units` rows or groups. Both p (1 - p) and the variance get the share of one
/// imagined unit, so that with no variation the result is the number of units, and not 0 / 0.
double effective_rows(double p, double variance, double units, double imagined) {
  return ((p * (1 - p)) + (imagined / units)) / (variance + (imagined / units / units));
}

/// Finds by bisection the point between `inner` and `outer` at which `is_inside` turns false.
template <class Near>
double bisect(double inner, double outer, const Near& is_inside) {
  for (int step = 0; step < 64; ++step) {
    const double middle = (inner + outer) / 2;
    (is_inside(middle) ? inner : outer) = middle;
  }
  return outer;
}

/// The two-sided tail probability of Student's t distribution.
double two_tails(double t, double df) {
  if (std::isnan(t) || !(df > 0)) return NAN;
  return std::isinf(df) ? std::erfc(std::abs(t) / std::sqrt(2.0)) : f_tail(t * t, 1, df);
}

/// The two-sided critical value of Student's t distribution, such as 1.96 for 0.95 and `normal_df`.
/// Throws `InputError` unless the level is between 0 and 1.
double critical_value(double level, double df) {
  require(level > 0 && level < 1, Cause::option,
          "level must be between 0 and 1, such as 0.95, not {}", level);
  if (!(df > 0)) return NAN;
  // The search is on the angle, because t has no upper bound.
  return std::tan(
      bisect(0, std::acos(0.0), [&](double a) { return two_tails(std::tan(a), df) > 1 - level; }));
}

/// `effective_rows` of an estimate over groups, for an interval with the normal critical value.
/// Student's t and the design effect apply to the estimated variance alone, since the imagined
/// group's is not estimated.
double rows_over_groups(double p, GroupVariance over, const Sampling& sampling, double level) {
  const double widening = critical_value(level, over.groups - 1) / critical_value(level, normal_df);
  return effective_rows(p, over.variance * design_effect(sampling) * widening * widening,
                        over.groups, imagined_group);
}

double ratio(double part, double whole) { return whole == 0 ? NAN : part / whole; }

double square(double value) { return value * value; }

// The limits are the roots t of (t - p)^2 = t (1 - t) z^2 / n. The lower root is computed as the
// product of the roots divided by the upper one, which avoids cancellation and gives exactly 0 at
// p = 0.
double wilson_lower_limit(double p, double q, double rows, double z) {
  const double c = z * z / rows;
  return p == 0 ? 0 : p * p / (p + (c / 2) + std::sqrt(c * ((p * q) + (c / 4))));
}

Interval wilson_limits(double p, double rows, double z) {
  if (std::isnan(rows * z)) return {NAN, NAN};
  return {wilson_lower_limit(p, 1 - p, rows, z), 1 - wilson_lower_limit(1 - p, p, rows, z)};
}

/// Wilson's interval, whose coverage at the level of 95% falls to 84% with few hits or misses. With
/// fewer than ten, it is therefore extended until neither exact tail is above 4%, which makes the
/// coverage at least 92% for every rate and number of rows.
Interval proportion_limits(Proportion counts, double level) {
  constexpr double few = 9.5;
  const double max_tail = 0.8 * (1 - level);
  const double z = critical_value(level, normal_df);
  const double rows = counts.hits + counts.misses;
  const auto lower = [&](double hits, double misses) {
    const double limit = wilson_lower_limit(hits / rows, misses / rows, rows, z);
    // Whether so many hits are likely enough at the rate t. The binomial tail is that of an F.
    const auto is_plausible = [&](double t) {
      return f_tail(hits * (1 - t) / ((misses + 1) * t), 2 * (misses + 1), 2 * hits) > max_tail;
    };
    const bool extended = std::min(hits, misses) < few && limit > 0 && is_plausible(limit);
    return extended ? bisect(limit, 0, is_plausible) : limit;
  };
  return {lower(counts.hits, counts.misses), 1 - lower(counts.misses, counts.hits)};
}

/// The proportion, as counts out of this many rows.
Proportion out_of(Proportion counts, double rows) {
  const double total = counts.hits + counts.misses;
  return {counts.hits / total * rows, counts.misses / total * rows};
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

/// The variance over groups of an estimate that is a sum of means, one for each of N strata. A
/// group's residuals in a stratum are divided by sqrt(1 - its share of the stratum), which removes
/// the bias of few or unequal groups (Bell and McCaffrey). The number of groups is Kish's, in the
/// stratum with the fewest.
template <std::size_t N>
class GroupResiduals {
 public:
  struct Sums {
    double share = 0;
    double residual = 0;  ///< weighted by the rows' shares of the stratum
  };
  std::vector<std::array<Sums, N>> groups;

  [[nodiscard]] GroupVariance variance() const {
    double squares = 0;
    std::array<double, N> concentrations{};
    for (const auto& strata : groups) {
      double residual = 0;
      for (std::size_t s = 0; s < N; ++s) {
        residual += strata[s].residual / std::sqrt(1 - strata[s].share);
        concentrations[s] += square(strata[s].share);
      }
      squares += square(residual);
    }
    const double count = 1 / *std::max_element(concentrations.begin(), concentrations.end());
    constexpr double one_group = 1 + 1e-9;
    return count > one_group ? GroupVariance{squares, count} : GroupVariance{NAN, 1};
  }
};

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

// DeLong's variance of an AUC, and of the difference between two paired AUCs.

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

/// Holding rows out moves each class's mean away from them, so where the features say nothing,
/// held-out results can be far worse than chance. The fitted model is not, so this shortfall is no
/// evidence against it, and intervals extend by as much towards the better side.
double shortfall(const Sampling& sampling, double estimate, double chance) {
  return sampling.cross_validated ? std::max(chance - estimate, 0.0) : 0;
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

// The intervals of a confusion matrix's rates.

/// One rate of a confusion matrix, as the cells that are its hits and its misses.
struct RateCells {
  Sampling::Cell hits;
  Sampling::Cell misses;
};

/// In the order of `Measure`.
constexpr std::array<RateCells, 7> rate_cells{{{Sampling::right, Sampling::wrong},
                                               {Sampling::wrong, Sampling::right},
                                               {Sampling::tp, Sampling::fp},
                                               {Sampling::tp, Sampling::fn},
                                               {Sampling::tn, Sampling::fp},
                                               {Sampling::fp, Sampling::tn},
                                               {Sampling::tn, Sampling::fn}}};

/// The hits and misses of a rate among the rows of each true class.
std::vector<Proportion> by_true_class(const double* matrix, std::size_t classes,
                                      std::size_t positive, RateCells rate) {
  std::vector<Proportion> result;
  for (std::size_t truth = 0; truth < classes; ++truth) {
    CellWeights cells{};
    for (std::size_t k = 0; k < classes; ++k)
      add_to_cells(cells, truth, k, positive, matrix[(truth * classes) + k]);
    result.push_back({cells[rate.hits], cells[rate.misses]});
  }
  return result;
}

/// The effective rows of a rate whose denominator is whole classes, when class k counts as its Kish
/// size. It is the Kish size of them all, or less where the heavy classes vary the most.
double stratified_rows(const std::vector<Proportion>& classes, const std::vector<double>& norms,
                       Proportion all) {
  const double total = all.hits + all.misses;
  double concentration = 0;
  double variance = 0;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const double rate = classes[k].value();
    if (std::isnan(rate)) continue;
    concentration += square(norms[k] / total);
    variance += square(norms[k] / total) * rate * (1 - rate);
  }
  const double overall = all.value() * (1 - all.value());
  return 1 / std::max(concentration, overall > 0 ? variance / overall : 0);
}

std::vector<double> class_totals(const double* matrix, std::size_t classes) {
  std::vector<double> totals(classes);
  for (std::size_t i = 0; i < classes * classes; ++i) totals[i / classes] += matrix[i];
  return totals;
}

/// The rate if the predictions were independent of the truth, with the same totals.
double chance_rate(const double* matrix, std::size_t classes, std::size_t positive,
                   RateCells rate) {
  const auto transposed = MatrixXd::Map(matrix, index(classes), index(classes));
  const VectorXd truth = transposed.colwise().sum() / transposed.sum();
  const VectorXd predicted = transposed.rowwise().sum();
  CellWeights cells{};
  for (std::size_t t = 0; t < classes; ++t) {
    for (std::size_t k = 0; k < classes; ++k)
      add_to_cells(cells, t, k, positive, truth[index(t)] * predicted[index(k)]);
  }
  return Proportion{cells[rate.hits], cells[rate.misses]}.value();
}

/// The weight that counts as one row, for the positive class or for the others together.
double weight_per_row(const std::vector<double>& totals, const std::vector<double>& norms,
                      std::size_t positive, bool of_positive) {
  double total = 0;
  double norm = 0;
  for (std::size_t k = 0; k < totals.size(); ++k) {
    if ((k == positive) != of_positive) continue;
    total += totals[k];
    norm = std::hypot(norm, norms[k]);
  }
  return norm * (norm / total);
}

/// The interval of a predictive value, whose hits and misses come from different true classes and
/// so have different weights. It is that of the effective counts, with the odds scaled back.
Interval predictive_limits(Proportion all, double hit_weight, double miss_weight, double effect,
                           double level) {
  // A class without rows has no weight of its own.
  if (std::isnan(hit_weight)) hit_weight = miss_weight;
  if (std::isnan(miss_weight)) miss_weight = hit_weight;
  const auto [low, high] =
      proportion_limits({all.hits / hit_weight / effect, all.misses / miss_weight / effect}, level);
  const auto weighted = [&](double p) {
    return Proportion{p * hit_weight, (1 - p) * miss_weight}.value();
  };
  return {weighted(low), weighted(high)};
}

/// Korn and Graubard's interval for clustered rows.
Interval limits_over_groups(const Sampling& sampling, RateCells rate, Proportion all,
                            double level) {
  const double total = all.hits + all.misses;
  GroupResiduals<1> residuals;
  for (const CellWeights& cells : sampling.groups) {
    const double share = (cells[rate.hits] + cells[rate.misses]) / total;
    residuals.groups.push_back({{{share, (cells[rate.hits] / total) - (share * all.value())}}});
  }
  const GroupVariance over = residuals.variance();
  if (std::isnan(over.variance)) return {0, 1};
  return proportion_limits(out_of(all, rows_over_groups(all.value(), over, sampling, level)),
                           level);
}

std::optional<Warning> whole_weight_warning(const std::vector<double>& totals,
                                            const Sampling& sampling) {
  if (sampling.fractional || sampling.weight_norms.size() != totals.size()) return std::nullopt;
  std::vector<double> kish_sizes;
  kish_sizes.reserve(totals.size());
  for (std::size_t k = 0; k < totals.size(); ++k)
    kish_sizes.push_back(square(totals[k] / sampling.weight_norms[k]));
  return balance_warning(totals, kish_sizes);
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

double Proportion::value() const { return ratio(hits, hits + misses); }

Interval Proportion::wilson_interval(double level) const { return proportion_limits(*this, level); }

Interval rate_interval(const double* matrix, std::size_t classes, std::size_t positive,
                       Measure measure, const Sampling& sampling, double level) {
  const std::vector<double>& norms = sampling.weight_norms;
  require(norms.empty() || norms.size() == classes, Cause::shape,
          "the sampling has {} classes, but the matrix has {}", norms.size(), classes);
  const RateCells rate = rate_cells.at(static_cast<std::size_t>(measure));
  const std::vector<Proportion> by_class = by_true_class(matrix, classes, positive, rate);
  Proportion all{0, 0};
  for (const Proportion& own : by_class) all = {all.hits + own.hits, all.misses + own.misses};
  if (std::isnan(all.value())) return all.wilson_interval(level);

  const double effect = design_effect(sampling);
  Interval limits{};
  if (!sampling.fractional || norms.empty()) {
    limits = Proportion{all.hits / effect, all.misses / effect}.wilson_interval(level);
  } else if (measure == Measure::precision || measure == Measure::npv) {
    const std::vector<double> totals = class_totals(matrix, classes);
    const bool hits_are_positive = measure == Measure::precision;
    limits = predictive_limits(all, weight_per_row(totals, norms, positive, hits_are_positive),
                               weight_per_row(totals, norms, positive, !hits_are_positive), effect,
                               level);
  } else {
    limits = out_of(all, stratified_rows(by_class, norms, all) / effect).wilson_interval(level);
  }
  if (!sampling.groups.empty())
    limits = hull(limits, limits_over_groups(sampling, rate, all, level));
  if (!sampling.cross_validated) return limits;
  const double chance = chance_rate(matrix, classes, positive, rate);
  if (measure == Measure::error_rate || measure == Measure::fpr)
    return {std::max(limits.low - shortfall(sampling, -all.value(), -chance), 0.0), limits.high};
  return {limits.low, std::min(limits.high + shortfall(sampling, all.value(), chance), 1.0)};
}

// Let t and p be the vectors of true and predicted class totals, and n the total weight. Kappa and
// MCC share the numerator n trace - t'p. Kappa's denominator is n^2 - t'p, and MCC's is sqrt((n^2 -
// t't) (n^2 - p'p)).
OverallRates overall_rates(const double* matrix, std::size_t classes) {
  const auto transposed = MatrixXd::Map(matrix, index(classes), index(classes));
  double wrong = 0;  // summed directly, since total - trace would cancel
  for (Index k = 0; k < transposed.cols(); ++k)
    wrong +=
        transposed.col(k).head(k).sum() + transposed.col(k).tail(transposed.rows() - k - 1).sum();
  int exponent = 0;  // scaling by a power of 2 is exact, and keeps the products in range
  std::frexp(transposed.sum(), &exponent);
  const auto scaled = [&](double weight) { return std::ldexp(weight, -exponent); };
  const Eigen::ArrayXd truth = transposed.colwise().sum().transpose().unaryExpr(scaled);
  const Eigen::ArrayXd predicted = transposed.rowwise().sum().unaryExpr(scaled);
  const Eigen::ArrayXd right = transposed.diagonal().unaryExpr(scaled);
  const Eigen::ArrayXd not_true = truth.sum() - truth;
  const Eigen::ArrayXd not_predicted = predicted.sum() - predicted;
  const double numerator = ((right * not_true) - (truth * (predicted - right))).sum();
  const auto over = [&](double whole) {
    return whole > 0 ? std::clamp(numerator / whole, -1.0, 1.0) : NAN;
  };
  return {{transposed.trace(), wrong},
          {wrong, transposed.trace()},
          (truth > 0).select(right / truth, 0.0).sum() / static_cast<double>((truth > 0).count()),
          over((truth * not_predicted).sum()),
          over(std::sqrt((truth * not_true).sum() * (predicted * not_predicted).sum()))};
}

BinaryRates binary_rates(const double* matrix, std::size_t classes, std::size_t positive) {
  std::array<double, 4> counts{};
  for (std::size_t truth = 0; truth < classes; ++truth) {
    for (std::size_t k = 0; k < classes; ++k)
      counts[(truth == positive ? 0 : 2) + (k == positive ? 0 : 1)] +=
          matrix[(truth * classes) + k];
  }
  const auto [tp, fn, fp, tn] = counts;
  return {tp,
          fn,
          fp,
          tn,
          {tp, fp},
          {tp, fn},
          {tn, fp},
          {fp, tn},
          {tn, fn},
          ratio(tp, tp + ((fp + fn) / 2)),
          ratio(tp, tp + fn) / ratio(fp, fp + tn),
          ratio(fn, tp + fn) / ratio(tn, fp + tn)};
}

std::optional<Warning> weight_warning(const double* matrix, std::size_t classes,
                                      const Sampling& sampling) {
  if (!sampling.weight_norms.empty())
    return whole_weight_warning(class_totals(matrix, classes), sampling);
  if (!sampling.fractional && std::all_of(matrix, matrix + (classes * classes), is_whole))
    return std::nullopt;
  return warning_of(
      Warning::Cause::weight,
      "the intervals count this matrix's weights as rows, since the rows' own weights "
      "are not known; build it from the rows again, with sample_weight");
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

// Such weights are constant within each class, so that its total is a whole multiple of its Kish
// size. They differ between the classes by a tenth or more, and bring the totals within 40% of each
// other.
std::optional<Warning> detail::balance_warning(const std::vector<double>& totals,
                                               const std::vector<double>& kish_sizes) {
  const auto is_nearly_whole = [](double x) { return std::abs(x - std::round(x)) < 1e-9 * x; };
  Interval weights{HUGE_VAL, 0};
  Interval sums{HUGE_VAL, 0};
  for (std::size_t k = 0; k < totals.size(); ++k) {
    if (totals[k] == 0) continue;
    const double rows = kish_sizes[k];
    if (rows < 1.5 || !is_nearly_whole(rows) || !is_nearly_whole(totals[k] / rows))
      return std::nullopt;
    const double weight = std::round(totals[k] / rows);
    weights = hull(weights, {weight, weight});
    sums = hull(sums, {totals[k], totals[k]});
  }
  if (weights.high < 1.1 * weights.low || sums.high >= 1.4 * sums.low) return std::nullopt;
  return warning_of(Warning::Cause::weight,
                    "sample_weight seems to balance the classes, but whole weights count as "
                    "repeated rows in intervals and tests; if they are not frequencies, scale them "
                    "to sum to 1");
}

}  // namespace discriminant
