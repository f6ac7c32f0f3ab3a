#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/confusion.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// Scores with their true outcomes.
struct Outcomes {
  /// One column. Infinities are allowed, NaN is not.
  Table scores;
  /// Gives 1 for a positive row and 0 for a negative one.
  ClassReader classes;
  /// One column. A row of weight 0 is not read.
  std::optional<Table> weights = std::nullopt;
  /// A row is predicted positive if its score is above the threshold or, when this is set, if its
  /// score is at or below it.
  bool reversed = false;
  /// As in `Predictions` and `Sampling`. They affect only intervals and tests.
  const std::int32_t* groups = nullptr;
  bool cross_validated = false;
};

/// The variance of an estimate when whole groups are sampled, and the effective number of groups.
struct GroupVariance {
  double variance;
  double groups;
};

/// The origin, then one point per distinct score. The last point predicts every row positive.
struct RocCurve {
  /// Infinities at the ends, and between them the midpoints of neighbouring scores (the lower score
  /// where no double lies midway).
  std::vector<double> thresholds;
  std::vector<double> true_positives;
  std::vector<double> false_positives;
  /// Point i + 1 adds the rows with `scores[i]`.
  std::vector<double> scores;
  bool reversed = false;
  double auc = 0;
  /// Class 0 is the negative one. Its `groups` depend on a threshold, and are left empty.
  Sampling sampling = {};
  /// Of the area, if the rows have groups.
  std::optional<GroupVariance> over_groups = std::nullopt;
};

// These throw `InputError` for a NaN score, a bad weight, or a class without weight.

RocCurve roc_curve(const Outcomes& outcomes, const Execution& execution = {});

/// The area under the ROC curve (AUC): the probability that a positive row scores above a negative
/// one, with a tie counting as half. It does not build the curve.
double roc_auc(const Outcomes& outcomes, const Execution& execution = {});

enum class Averaging { one_vs_rest, one_vs_one };

/// The mean AUC over the classes, or over pairs of classes. Here `outcomes` has one column of
/// scores per class, and its reader gives class indices.
double multiclass_auc(const Outcomes& outcomes, Averaging averaging,
                      const Execution& execution = {});

// Intervals and tests allow for the rows' `Sampling`; docs/mathematics.md has the formulas. They
// are NaN if a class has only one row, or lies in only one group.

/// DeLong's variance of the area, with the allowances for groups and for cross-validation.
double auc_variance(const RocCurve& curve);

/// The same for the difference between the areas of two curves from the same rows.
double auc_difference_variance(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                               const RocCurve& curve_b, const Execution& execution = {});

enum class AucMethod {
  score,  ///< keeps its level with few rows and with a high area
  wald,   ///< symmetric, as in pROC
  logit,  ///< Wald's on the logit scale, for one area only
};

std::pair<double, double> auc_interval(const RocCurve& curve, double level = 0.95,
                                       AucMethod method = AucMethod::score);

struct AucComparison {
  /// The first AUC minus the second.
  double difference = 0;
  double z = 0;
  /// Two-sided.
  double p_value = 1;
  /// Of the difference, as the test uses it.
  double variance = 0;
  /// Those of the t distribution that `z` is referred to. They are finite only with groups.
  double degrees_of_freedom = std::numeric_limits<double>::infinity();
};

/// The paired test of two curves from the same rows. `AucMethod::wald` is DeLong's.
AucComparison compare_aucs(const Outcomes& a, const RocCurve& curve_a, const Outcomes& b,
                           const RocCurve& curve_b, const Execution& execution = {},
                           AucMethod method = AucMethod::score);

enum class Rate { sensitivity, specificity };

/// The partial AUC over a range of one rate. With McClish's standardisation, 0.5 is chance and 1 is
/// perfect, and an area below chance gives NaN.
double partial_auc(const RocCurve& curve, Rate rate, double from, double to, bool standardize);

// Choosing an operating point. These return an index into the curve, and the first one in a tie.

/// The point that results from this threshold, which need not be one of the curve's own.
std::size_t point_at(const RocCurve& curve, double threshold);
/// Maximises sensitivity + specificity.
std::size_t youden_point(const RocCurve& curve);
/// Minimises the distance to perfect sensitivity and specificity.
std::size_t closest_point(const RocCurve& curve);
/// Among the points where `rate` is at least `least`, maximises the other rate. A tie goes to the
/// higher `rate`.
std::size_t constrained_point(const RocCurve& curve, Rate rate, double least);
/// Minimises the expected cost. `costs` is that of a true negative, a false positive, a false
/// negative and a true positive. The prevalence defaults to the curve's own.
std::size_t cheapest_point(const RocCurve& curve, const std::array<double, 4>& costs,
                           std::optional<double> prevalence = std::nullopt);

/// The sampling of the confusion matrix at a point, in which the positive class has the index
/// `positive`, 0 or 1. Set its `optimized` if the point was chosen as the best one.
Sampling sampling_at(const Outcomes& outcomes, const RocCurve& curve, std::size_t point,
                     std::size_t positive = 1, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
