#pragma once

// The rates of a confusion matrix, and confidence intervals for them and for a difference of areas
// under ROC curves (AUC). docs/mathematics.md has the formulas.

#include <cstddef>
#include <optional>

#include "discriminant/abi.hpp"
#include "discriminant/confusion.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/roc.hpp"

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
  /// For independent rows. With fewer than ten hits or misses, it is extended where an exact
  /// binomial tail shows that it is too short.
  [[nodiscard]] Interval wilson_interval(double level = 0.95) const;
};

// These read a confusion matrix, row-major with the true classes in rows. A rate whose denominator
// is 0 is NaN, except that a likelihood ratio with a positive numerator is infinite.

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

/// The rates that are proportions.
enum class Measure { accuracy, error_rate, precision, recall, specificity, fpr, npv };

/// Wilson's interval for a rate, at the effective number of rows that `sampling` gives. It is NaN
/// if the rate is, and 0 to 1 if all the rows of the denominator lie in one group.
Interval rate_interval(const double* matrix, std::size_t classes, std::size_t positive,
                       Measure measure, const Sampling& sampling = {}, double level = 0.95);

/// The test of equal AUCs for two curves from independent samples.
AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b,
                               AucMethod method = AucMethod::score);

/// The interval of the difference that matches the test, clipped to [-1, 1].
Interval difference_interval(const AucComparison& test, double level = 0.95);

// A warning if the intervals count weights as frequencies, although they do not seem to be: whole
// weights that balance the classes, or fractional ones whose `weight_norms` are not known.

std::optional<Warning> weight_warning(const double* matrix, std::size_t classes,
                                      const Sampling& sampling);
std::optional<Warning> weight_warning(const RocCurve& curve);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
