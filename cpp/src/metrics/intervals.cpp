// The rates of a confusion matrix, their confidence intervals, and warnings about weights.

#include "discriminant/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "metrics/sampling.hpp"
#include "metrics/wilson.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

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

}  // namespace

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

}  // namespace DISCRIMINANT_ABI

std::optional<Warning> detail::whole_weight_warning(const std::vector<double>& totals,
                                                    const Sampling& sampling) {
  if (sampling.fractional || sampling.weight_norms.size() != totals.size()) return std::nullopt;
  std::vector<double> kish_sizes;
  kish_sizes.reserve(totals.size());
  for (std::size_t k = 0; k < totals.size(); ++k)
    kish_sizes.push_back(square(totals[k] / sampling.weight_norms[k]));
  return balance_warning(totals, kish_sizes);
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
