#pragma once

// The rates of a confusion matrix, confidence intervals for rates and for the area under a ROC
// curve (AUC), and warnings for the cases in which those intervals would mislead.

#include <cstddef>
#include <optional>

#include "discriminant/abi.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/roc.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

struct Interval {
  double low;
  double high;
};

/// A binomial proportion, as the total weights of its successes and of its failures.
struct Proportion {
  double hits;
  double misses;

  // Both are NaN if there are no rows.
  [[nodiscard]] double value() const;
  [[nodiscard]] Interval wilson_interval(double level = 0.95) const;
};

// These read a confusion matrix, row-major with the true classes in rows. A rate whose denominator
// is 0 is NaN.

struct OverallRates {
  Proportion accuracy;
  Proportion error_rate;
  /// The mean recall of the classes that have true rows.
  double balanced_accuracy;
  /// Cohen's kappa.
  double kappa;
  /// Matthews' correlation coefficient.
  double mcc;
};

OverallRates overall_rates(const double* matrix, std::size_t classes);

struct BinaryRates {
  double tp, fn, fp, tn;
  Proportion precision, recall, specificity, fpr, npv;
  double f1, positive_likelihood_ratio, negative_likelihood_ratio;
};

/// The rates of class `positive` against all the others. If `positive` is out of range, every row
/// counts as negative.
BinaryRates binary_rates(const double* matrix, std::size_t classes, std::size_t positive);

/// A Wald interval for the AUC on the logit scale, from DeLong's variance. If that variance is 0,
/// it is Newcombe's score interval instead.
Interval logit_interval(const RocCurve& curve, double level = 0.95);

/// DeLong's test of equal AUCs, for two curves from independent samples.
AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b);

/// The Wald interval for the difference between the two AUCs, clipped to [-1, 1].
Interval difference_interval(const AucComparison& test, double level = 0.95);

/// Whether the weights can be frequencies. They cannot if one is not a whole number or, when
/// `classes` is given, if they look like weights chosen to balance the classes.
bool are_counts(const Table& weights, const ClassReader& classes = {});

/// The warning that some results, which `figures` names (such as "intervals"), treated the weights
/// as frequencies although they are not.
Warning not_counts_warning(const char* figures);

/// A warning if DeLong's variance would treat weights as frequencies although they are not.
std::optional<Warning> weight_warning(const Outcomes& outcomes);

/// A warning if DeLong's variance is 0, so that `auc_interval` has zero width. Otherwise the result
/// of `weight_warning`.
std::optional<Warning> variance_warning(const Outcomes& outcomes, const RocCurve& curve);

/// A warning if the p-value is 0 only because the estimated variance of the difference is 0.
std::optional<Warning> p_value_warning(const AucComparison& test);

/// A warning if `difference_interval` has zero width.
std::optional<Warning> interval_warning(const AucComparison& test);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
