#pragma once

// Tests and intervals that rest on the normal distribution.

#include "discriminant/roc.hpp"

namespace discriminant::detail {

/// The z within which a standard normal value lies with this chance. Throws `InputError` unless
/// that is between 0 and 1.
double normal_reach(double level);

AucComparison test_of(double difference, double variance);

/// Where `is_near` turns false on the way from `inner` to `outer`, by bisection.
template <class Near>
double boundary(double inner, double outer, const Near& is_near) {
  for (int step = 0; step < 64; ++step) {
    const double middle = (inner + outer) / 2;
    (is_near(middle) ? inner : outer) = middle;
  }
  return outer;
}

}  // namespace discriminant::detail
