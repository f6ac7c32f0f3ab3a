#pragma once

// The rates of a confusion matrix, confidence intervals for rates and areas, and the warnings that
// go with a figure which is computed rightly and would still mislead.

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

/// A rate, as the weights of the rows that it counts and of those that it does not.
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
  /// Cohen's.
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

/// Sets one class against all the others. With `positive` out of range, every row is negative.
BinaryRates binary_rates(const double* matrix, std::size_t classes, std::size_t positive);

/// An interval for the area from DeLong's variance on the logit scale. Where that variance is 0, it
/// is Newcombe's score interval.
Interval logit_interval(const RocCurve& curve, double level = 0.95);

/// DeLong's test of two curves that share no rows.
AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b);

/// The interval of the difference between the two areas, clipped to -1..1.
Interval difference_interval(const AucComparison& test, double level = 0.95);

/// Whether weights may be counts of rows. They are not if one is a fraction or, given the rows'
/// classes, if they seem chosen to balance those.
bool are_counts(const Table& weights, const ClassReader& classes = {});

/// For `figures`, such as "intervals", that took weights for counts of rows although they are not.
Warning not_counts_warning(const char* figures);

/// Says that an area's variance took weights for counts, if it did.
std::optional<Warning> weight_warning(const Outcomes& outcomes);

/// The same, or that DeLong's variance is 0, which gives `auc_interval` no width.
std::optional<Warning> variance_warning(const Outcomes& outcomes, const RocCurve& curve);

/// Says that a p-value is 0 only because the variance of the difference is.
std::optional<Warning> p_value_warning(const AucComparison& test);

/// Says that `difference_interval` has no width.
std::optional<Warning> interval_warning(const AucComparison& test);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
