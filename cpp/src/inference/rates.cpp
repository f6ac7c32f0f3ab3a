#include "inference/rates.hpp"

#include <algorithm>
#include <cmath>

#include "gaussian/matrices.hpp"
#include "metrics/normal.hpp"

namespace discriminant::detail {
namespace {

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

}  // namespace

// With t and p the true and the predicted totals of n rows, kappa and MCC share the numerator
// n trace - t'p. Their denominators are n^2 - t'p, and the root of (n^2 - t't) (n^2 - p'p).
Agreement agreement_of(const double* matrix, std::size_t classes) {
  const auto transposed = MatrixXd::Map(matrix, index(classes), index(classes));
  int exponent = 0;  // scaling by a power of 2 is exact, and keeps the products in range
  std::frexp(transposed.sum(), &exponent);
  const auto scaled = [&](double weight) { return std::ldexp(weight, -exponent); };
  const Eigen::ArrayXd truth = transposed.colwise().sum().transpose().unaryExpr(scaled);
  const Eigen::ArrayXd called = transposed.rowwise().sum().unaryExpr(scaled);
  const Eigen::ArrayXd right = transposed.diagonal().unaryExpr(scaled);
  const Eigen::ArrayXd not_true = truth.sum() - truth;
  const Eigen::ArrayXd not_called = called.sum() - called;
  const double gain = ((right * not_true) - (truth * (called - right))).sum();
  const auto over = [&](double whole) {
    return whole > 0 ? std::clamp(gain / whole, -1.0, 1.0) : NAN;
  };
  return {(truth > 0).select(right / truth, 0.0).sum() / static_cast<double>((truth > 0).count()),
          over((truth * not_called).sum()),
          over(std::sqrt((truth * not_true).sum() * (called * not_called).sum()))};
}

// The ends are the roots of (t - p)^2 = t (1 - t) z^2 / n. The lesser is taken from their product,
// so that it is exactly 0 without hits.
Interval wilson_interval(double hits, double misses, double level) {
  const double z = normal_reach(level);
  const double rows = hits + misses;
  const double c = z * z / rows;
  const auto lower = [&](double p, double q) {
    return p == 0 ? 0 : p * p / (p + (c / 2) + std::sqrt(c * ((p * q) + (c / 4))));
  };
  return {lower(hits / rows, misses / rows), 1 - lower(misses / rows, hits / rows)};
}

Interval logit_interval(const RocCurve& curve, double level) {
  const double z = normal_reach(level);
  const double deviation = std::sqrt(auc_variance(curve));
  const double area = curve.auc;
  constexpr double rounding = 1e-12;
  if (deviation < rounding) return score_interval(curve, z);
  const double factor = std::exp(z * deviation / (area * (1 - area)));
  return {area / (area + ((1 - area) * factor)), area / (area + ((1 - area) / factor))};
}

Interval difference_interval(double difference, double variance, double level) {
  const double reach = normal_reach(level) * std::sqrt(variance);
  return {std::clamp(difference - reach, -1.0, 1.0), std::clamp(difference + reach, -1.0, 1.0)};
}

AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b) {
  return test_of(a.auc - b.auc, auc_variance(a) + auc_variance(b));
}

}  // namespace discriminant::detail
