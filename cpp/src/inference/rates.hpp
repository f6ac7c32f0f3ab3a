#pragma once

// How well predictions agree with the truth, and how sure a rate or an area is.

#include <cstddef>

#include "discriminant/roc.hpp"

namespace discriminant::detail {

/// Each is NaN where its denominator is 0.
struct Agreement {
  double balanced_accuracy;  ///< over the classes that have true rows
  double kappa;
  double mcc;
};

/// Of a confusion matrix, row-major with the true classes in rows.
Agreement agreement_of(const double* matrix, std::size_t classes);

struct Interval {
  double low;
  double high;
};

/// Wilson's, for the share of the hits. NaN if there are no rows.
Interval wilson_interval(double hits, double misses, double level);

/// DeLong's variance on the logit scale or, where that is 0, Newcombe's score interval.
Interval logit_interval(const RocCurve& curve, double level);

/// For a difference of two areas, clipped to -1..1.
Interval difference_interval(double difference, double variance, double level);

/// For curves from different rows.
AucComparison compare_unpaired(const RocCurve& a, const RocCurve& b);

}  // namespace discriminant::detail
