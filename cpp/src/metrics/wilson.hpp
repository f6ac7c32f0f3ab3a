#pragma once

// What the intervals for the AUC and for rates share. Each is Wilson's interval at an effective
// number of rows, which allows for weights, groups and shared training rows.
// tests/levels/simulation.py measures their coverage, and so checks the constants here.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "discriminant/intervals.hpp"
#include "discriminant/roc.hpp"
#include "gaussian/matrices.hpp"
#include "support/distributions.hpp"
#include "support/message.hpp"

namespace discriminant::detail {

/// The degrees of freedom of independent rows, at which the t distribution is the normal one.
inline constexpr double normal_df = std::numeric_limits<double>::infinity();

/// Held-out rows are not independent, as each is scored by a model that the others helped to fit.
/// If the classes do not differ, row i affects row j's score as j affects i's, which doubles the
/// variance. It grows by less if they do.
inline constexpr double cross_validation_effect = 2;

/// The best of all thresholds is biased as the maximum of a Brownian bridge is. The one-sided 5%
/// point of that is 2.45 standard errors, and (2.45 / 1.96)^2 is about this factor on the variance.
inline constexpr double optimization_effect = 1.6;

/// The weight of the imagined unit in `effective_rows`, where the units are groups. A group is a
/// mean of several rows, and so is seldom as far from the others as one row can be.
inline constexpr double imagined_group = 0.05;

/// The factor by which the variance exceeds that of independent rows or groups.
inline double design_effect(const Sampling& sampling) {
  return (sampling.cross_validated ? cross_validation_effect : 1) *
         (sampling.optimized ? optimization_effect : 1);
}

/// Holding rows out moves each class's mean away from them, so where the features say nothing,
/// held-out results can be far worse than chance. The fitted model is not, so this shortfall is no
/// evidence against it, and intervals extend by as much towards the better side.
inline double shortfall(const Sampling& sampling, double estimate, double chance) {
  return sampling.cross_validated ? std::max(chance - estimate, 0.0) : 0;
}

/// The number of independent rows at which a proportion `p` would have this variance, which was
/// estimated from `units` rows or groups. Both p (1 - p) and the variance get the share of one
/// imagined unit, so that with no variation the result is the number of units, and not 0 / 0.
inline double effective_rows(double p, double variance, double units, double imagined) {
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
inline double two_tails(double t, double df) {
  if (std::isnan(t) || !(df > 0)) return NAN;
  return std::isinf(df) ? std::erfc(std::abs(t) / std::sqrt(2.0)) : f_tail(t * t, 1, df);
}

/// The two-sided critical value of Student's t distribution, such as 1.96 for 0.95 and `normal_df`.
/// Throws `InputError` unless the level is between 0 and 1.
inline double critical_value(double level, double df) {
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
inline double rows_over_groups(double p, GroupVariance over, const Sampling& sampling,
                               double level) {
  const double widening = critical_value(level, over.groups - 1) / critical_value(level, normal_df);
  return effective_rows(p, over.variance * design_effect(sampling) * widening * widening,
                        over.groups, imagined_group);
}

inline double ratio(double part, double whole) { return whole == 0 ? NAN : part / whole; }

inline double square(double value) { return value * value; }

// The limits are the roots t of (t - p)^2 = t (1 - t) z^2 / n. The lower root is computed as the
// product of the roots divided by the upper one, which avoids cancellation and gives exactly 0 at
// p = 0.
inline double wilson_lower_limit(double p, double q, double rows, double z) {
  const double c = z * z / rows;
  return p == 0 ? 0 : p * p / (p + (c / 2) + std::sqrt(c * ((p * q) + (c / 4))));
}

inline Interval wilson_limits(double p, double rows, double z) {
  if (std::isnan(rows * z)) return {NAN, NAN};
  return {wilson_lower_limit(p, 1 - p, rows, z), 1 - wilson_lower_limit(1 - p, p, rows, z)};
}

/// Wilson's interval, whose coverage at the level of 95% falls to 84% with few hits or misses. With
/// fewer than ten, it is therefore extended until neither exact tail is above 4%, which makes the
/// coverage at least 92% for every rate and number of rows.
inline Interval proportion_limits(Proportion counts, double level) {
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
inline Proportion out_of(Proportion counts, double rows) {
  const double total = counts.hits + counts.misses;
  return {counts.hits / total * rows, counts.misses / total * rows};
}

inline Interval hull(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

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

}  // namespace discriminant::detail
