// Confidence intervals and tests: DeLong's for the AUC, and Wilson's for the rates of a confusion
// matrix.

#include "discriminant/intervals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "discriminant/roc.hpp"
#include "gaussian/matrices.hpp"
#include "metrics/radix_sort.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Finds by bisection the point between `inner` and `outer` at which `is_inside` turns false.
template <class Near>
double bisect(double inner, double outer, const Near& is_inside) {
  for (int step = 0; step < 64; ++step) {
    const double middle = (inner + outer) / 2;
    (is_inside(middle) ? inner : outer) = middle;
  }
  return outer;
}

/// The two-sided tail probability of the standard normal distribution.
double two_tails(double z) { return std::erfc(std::abs(z) / std::sqrt(2.0)); }

/// The two-sided critical value z of the standard normal distribution, such as 1.96 for 0.95.
/// Throws `InputError` unless the level is between 0 and 1.
double normal_critical_value(double level) {
  require(level > 0 && level < 1, Cause::option,
          "level must be between 0 and 1, such as 0.95, not {}", level);
  constexpr double max_z = 16;  // above the critical value of any level below 1
  return bisect(0, max_z, [&](double z) { return two_tails(z) > 1 - level; });
}

/// The two-sided z test of a difference with this variance.
AucComparison z_test(double difference, double variance) {
  const double z = variance == 0 && difference == 0 ? 0 : difference / std::sqrt(variance);
  return {difference, z, two_tails(z), variance};
}

/// A standard deviation below this is 0 up to rounding.
constexpr double zero_deviation = 1e-12;

/// False for NaN.
bool is_zero_variance(double variance) { return std::sqrt(variance) < zero_deviation; }

double ratio(double part, double whole) { return whole == 0 ? NAN : part / whole; }

/// Newcombe's (2006) score interval: the AUCs t that are within z standard errors of the observed
/// one. The variance is Hanley and McNeil's at t, with both class sizes in its numerator replaced
/// by their mean.
Interval score_interval(const RocCurve& curve, double z) {
  const double m = curve.true_positives.back();
  const double n = curve.false_positives.back();
  const auto is_inside = [&](double t) {
    const double pairs = (((m + n) / 2) - 1) * (((1 - t) / (2 - t)) + (t / (1 + t)));
    return std::abs(t - curve.auc) <= z * std::sqrt(t * (1 - t) * (1 + pairs) / m / n);
  };
  return {bisect(curve.auc, 0, is_inside), bisect(curve.auc, 1, is_inside)};
}

std::optional<std::size_t> first_fraction(const Table& weights) {
  for (std::size_t i = 0; i < weights.rows; ++i) {
    if (value_at(weights, i) != std::floor(value_at(weights, i))) return i;
  }
  return std::nullopt;
}

/// Whether the weights look chosen to balance the classes: they are constant within each class,
/// differ between classes, and bring the classes' total weights within 40% of each other.
bool balance_classes(const Table& weights, const ClassReader& classes) {
  struct Class {
    double weight = 0;
    double rows = 0;
  };
  std::vector<Class> found;
  std::array<std::int32_t, 1024> run{};
  for (std::size_t i = 0; i < weights.rows; ++i) {
    if (i % run.size() == 0) classes(i, std::min(run.size(), weights.rows - i), run.data());
    check_class(run[i % run.size()], max_classes, i);
    const auto k = static_cast<std::size_t>(run[i % run.size()]);
    found.resize(std::max(found.size(), k + 1));
    if (found[k].rows++ > 0 && found[k].weight != value_at(weights, i)) return false;
    found[k].weight = value_at(weights, i);
  }
  std::optional<double> first_weight;
  bool differ = false;
  double min_total = HUGE_VAL;
  double max_total = 0;
  for (const auto& [weight, rows] : found) {
    if (weight == 0) continue;
    if (rows == 1) return false;
    first_weight = first_weight.value_or(weight);
    differ = differ || weight != first_weight;
    min_total = std::min(min_total, weight * rows);
    max_total = std::max(max_total, weight * rows);
  }
  return differ && max_total < 1.4 * min_total;
}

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

/// DeLong's variance, from the weighted sums of squared placement values of the negative rows and
/// of the positive rows.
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
      [](std::size_t /*row*/, bool /*positive*/, double own, double& saved) { saved = own; });
  std::array<double, 2> squares{};
  placements.for_each(b, curve_b, [&](std::size_t row, bool positive, double own, double saved) {
    squares[positive ? 1 : 0] += weight_of(b.weights, row) * (saved - own) * (saved - own);
  });
  return variance_from(curve_a, squares);
}

std::pair<double, double> auc_interval(const RocCurve& curve, double level) {
  const double margin = normal_critical_value(level) * std::sqrt(auc_variance(curve));
  return {std::clamp(curve.auc - margin, 0.0, 1.0), std::clamp(curve.auc + margin, 0.0, 1.0)};
}

AucComparison compare_aucs(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                           const RocCurve& curve_b, const Execution& execution) {
  const double variance = auc_difference_variance(a, curve_a, b, curve_b, execution);
  return z_test(curve_a.auc - curve_b.auc, variance);
}

double Proportion::value() const { return ratio(hits, hits + misses); }

// The limits are the roots t of (t - p)^2 = t (1 - t) z^2 / n. The lower root is computed as the
// product of the roots divided by the upper one, which avoids cancellation and gives exactly 0 at p
// = 0.
Interval Proportion::wilson_interval(double level) const {
  const double z = normal_critical_value(level);
  const double rows = hits + misses;
  const double c = z * z / rows;
  const auto lower = [&](double p, double q) {
    return p == 0 ? 0 : p * p / (p + (c / 2) + std::sqrt(c * ((p * q) + (c / 4))));
  };
  return {lower(hits / rows, misses / rows), 1 - lower(misses / rows, hits / rows)};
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
          ratio(ratio(tp, tp + fn), ratio(fp, fp + tn)),
          ratio(ratio(fn, tp + fn), ratio(tn, fp + tn))};
}

Interval logit_interval(const RocCurve& curve, double level) {
  const double z = normal_critical_value(level);
  const double deviation = std::sqrt(auc_variance(curve));
  const double area = curve.auc;
  if (deviation < zero_deviation) return score_interval(curve, z);
  const double factor = std::exp(z * deviation / (area * (1 - area)));
  return {area / (area + ((1 - area) * factor)), area / (area + ((1 - area) / factor))};
}

AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b) {
  return z_test(a.auc - b.auc, auc_variance(a) + auc_variance(b));
}

Interval difference_interval(const AucComparison& test, double level) {
  const double margin = normal_critical_value(level) * std::sqrt(test.variance);
  return {std::clamp(test.difference - margin, -1.0, 1.0),
          std::clamp(test.difference + margin, -1.0, 1.0)};
}

bool are_counts(const Table& weights, const ClassReader& classes) {
  return !first_fraction(weights) && !(classes && balance_classes(weights, classes));
}

Warning not_counts_warning(const char* figures) {
  return warning_of(Warning::Cause::weight,
                    "the {} count rows by sample_weight, which holds fractions or seems to balance "
                    "the classes; leave out weights that are not counts, or disregard the {}",
                    figures, figures);
}

std::optional<Warning> weight_warning(const Outcomes& outcomes) {
  if (!outcomes.weights) return std::nullopt;
  if (const auto row = first_fraction(*outcomes.weights)) {
    return warning_of(Warning::Cause::weight,
                      "DeLong's variance counts rows by sample_weight, which is {} in {}; leave "
                      "out weights that are not counts, or resample the rows",
                      value_at(*outcomes.weights, *row), row_named(*row));
  }
  if (!balance_classes(*outcomes.weights, outcomes.classes)) return std::nullopt;
  return warning_of(Warning::Cause::weight,
                    "DeLong's variance counts rows by sample_weight, which seems to balance the "
                    "classes; leave it out, as it does not change the area");
}

std::optional<Warning> variance_warning(const Outcomes& outcomes, const RocCurve& curve) {
  if (!is_zero_variance(auc_variance(curve))) return weight_warning(outcomes);
  return warning_of(Warning::Cause::certainty,
                    "DeLong's variance is 0, as the scores separate the classes or are all tied. "
                    "An interval of no width does not make the area certain; report it with its {} "
                    "+ {} rows and the interval of method='logit', or add rows",
                    curve.true_positives.back(), curve.false_positives.back());
}

std::optional<Warning> p_value_warning(const AucComparison& test) {
  if (!is_zero_variance(test.variance) || std::abs(test.difference) <= zero_deviation)
    return std::nullopt;
  return warning_of(Warning::Cause::certainty,
                    "DeLong's variance of the difference is 0, so the p-value of 0 means nothing; "
                    "report the two areas without a test, or add rows");
}

std::optional<Warning> interval_warning(const AucComparison& test) {
  if (!is_zero_variance(test.variance)) return std::nullopt;
  return warning_of(Warning::Cause::certainty,
                    "DeLong's variance of the difference is 0, and an interval of no width does "
                    "not make it certain; report the two areas with their own intervals");
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
