#include "discriminant/intervals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "gaussian/matrices.hpp"
#include "metrics/normal.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// A standard deviation below this is 0, but for rounding.
constexpr double least_deviation = 1e-12;

double ratio(double part, double whole) { return whole == 0 ? NAN : part / whole; }

/// The areas t from which the observed one is within z deviations, where the variance is that of
/// Hanley and McNeil at t, with the mean size of the two classes (Newcombe, 2006).
Interval score_interval(const RocCurve& curve, double z) {
  const double m = curve.true_positives.back();
  const double n = curve.false_positives.back();
  const auto is_near = [&](double t) {
    const double pairs = (((m + n) / 2) - 1) * (((1 - t) / (2 - t)) + (t / (1 + t)));
    return std::abs(t - curve.auc) <= z * std::sqrt(t * (1 - t) * (1 + pairs) / m / n);
  };
  return {boundary(curve.auc, 0, is_near), boundary(curve.auc, 1, is_near)};
}

std::optional<std::size_t> first_fraction(const Table& weights) {
  for (std::size_t i = 0; i < weights.rows; ++i) {
    if (cell(weights, i) != std::floor(cell(weights, i))) return i;
  }
  return std::nullopt;
}

/// Whether each class has a single weight, and these bring the totals of unequal classes within 40%
/// of each other.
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
    if (found[k].rows++ > 0 && found[k].weight != cell(weights, i)) return false;
    found[k].weight = cell(weights, i);
  }
  std::optional<double> first_weight;
  bool differ = false;
  double least = HUGE_VAL;
  double greatest = 0;
  for (const auto& [weight, rows] : found) {
    if (weight == 0) continue;
    if (rows == 1) return false;
    first_weight = first_weight.value_or(weight);
    differ = differ || weight != first_weight;
    least = std::min(least, weight * rows);
    greatest = std::max(greatest, weight * rows);
  }
  return differ && greatest < 1.4 * least;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

double Proportion::value() const { return ratio(hits, hits + misses); }

// The ends are the roots of (t - p)^2 = t (1 - t) z^2 / n. The lesser is taken from their product,
// so that it is exactly 0 without hits.
Interval Proportion::wilson_interval(double level) const {
  const double z = normal_reach(level);
  const double rows = hits + misses;
  const double c = z * z / rows;
  const auto lower = [&](double p, double q) {
    return p == 0 ? 0 : p * p / (p + (c / 2) + std::sqrt(c * ((p * q) + (c / 4))));
  };
  return {lower(hits / rows, misses / rows), 1 - lower(misses / rows, hits / rows)};
}

// With t and p the true and the predicted totals of n rows, kappa and MCC share the numerator
// n trace - t'p. Their denominators are n^2 - t'p, and the root of (n^2 - t't) (n^2 - p'p).
OverallRates overall_rates(const double* matrix, std::size_t classes) {
  const auto transposed = MatrixXd::Map(matrix, index(classes), index(classes));
  double wrong = 0;  // summed on its own, so that a small error rate keeps its digits
  for (Index k = 0; k < transposed.cols(); ++k)
    wrong +=
        transposed.col(k).head(k).sum() + transposed.col(k).tail(transposed.rows() - k - 1).sum();
  int exponent = 0;  // scaling by a power of 2 is exact, and keeps the products in range
  std::frexp(transposed.sum(), &exponent);
  const auto scaled = [&](double weight) { return std::ldexp(weight, -exponent); };
  const Eigen::ArrayXd truth = transposed.colwise().sum().transpose().unaryExpr(scaled);
  const Eigen::ArrayXd called = transposed.rowwise().sum().unaryExpr(scaled);
  const Eigen::ArrayXd right = transposed.diagonal().unaryExpr(scaled);
  const Eigen::ArrayXd not_true = truth.sum() - truth;
  const Eigen::ArrayXd not_called = called.sum() - called;
  const double numerator = ((right * not_true) - (truth * (called - right))).sum();
  const auto over = [&](double whole) {
    return whole > 0 ? std::clamp(numerator / whole, -1.0, 1.0) : NAN;
  };
  return {{transposed.trace(), wrong},
          {wrong, transposed.trace()},
          (truth > 0).select(right / truth, 0.0).sum() / static_cast<double>((truth > 0).count()),
          over((truth * not_called).sum()),
          over(std::sqrt((truth * not_true).sum() * (called * not_called).sum()))};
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
  const double z = normal_reach(level);
  const double deviation = std::sqrt(auc_variance(curve));
  const double area = curve.auc;
  if (deviation < least_deviation) return score_interval(curve, z);
  const double factor = std::exp(z * deviation / (area * (1 - area)));
  return {area / (area + ((1 - area) * factor)), area / (area + ((1 - area) / factor))};
}

AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b) {
  return test_of(a.auc - b.auc, auc_variance(a) + auc_variance(b));
}

Interval difference_interval(const AucComparison& test, double level) {
  const double margin = normal_reach(level) * std::sqrt(test.variance);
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
                      cell(*outcomes.weights, *row), row_named(*row));
  }
  if (!balance_classes(*outcomes.weights, outcomes.classes)) return std::nullopt;
  return warning_of(Warning::Cause::weight,
                    "DeLong's variance counts rows by sample_weight, which seems to balance the "
                    "classes; leave it out, as it does not change the area");
}

std::optional<Warning> variance_warning(const Outcomes& outcomes, const RocCurve& curve) {
  if (!(std::sqrt(auc_variance(curve)) < least_deviation)) return weight_warning(outcomes);
  return warning_of(Warning::Cause::certainty,
                    "DeLong's variance is 0, as the scores separate the classes or are all tied. "
                    "An interval of no width does not make the area certain; report it with its {} "
                    "+ {} rows and the interval of method='logit', or add rows",
                    curve.true_positives.back(), curve.false_positives.back());
}

std::optional<Warning> p_value_warning(const AucComparison& test) {
  if (!(std::sqrt(test.variance) < least_deviation && std::abs(test.difference) > least_deviation))
    return std::nullopt;
  return warning_of(Warning::Cause::certainty,
                    "DeLong's variance of the difference is 0, so the p-value of 0 means nothing; "
                    "report the two areas without a test, or add rows");
}

std::optional<Warning> interval_warning(const AucComparison& test) {
  if (!(std::sqrt(test.variance) < least_deviation)) return std::nullopt;
  return warning_of(Warning::Cause::certainty,
                    "DeLong's variance of the difference is 0, and an interval of no width does "
                    "not make it certain; report the two areas with their own intervals");
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
