#pragma once

// The decision rule, for one row (`Real` is double) or for a vector of rows. The kernels include
// it, so it has internal linkage.

#include <cstddef>
#include <cstdint>

#include "kernels/kernels.hpp"

namespace discriminant::detail {
namespace {

template <class Real>
inline Real score_of(const Rule& rule, Real value, std::size_t k) {
  return (value * rule.scale) + rule.constants[k];
}

/// A running arg max over the scores passed to `consider`; a tie goes to the first.
template <class Real, class Integer>
struct ArgMax {
  Real score = Real{} - __builtin_inf();
  Integer index = {};

  void consider(Real next, std::size_t k) {
    index = next > score ? Integer{} + static_cast<std::int64_t>(k) : index;
    score = next > score ? next : score;
  }
};

// In what follows, `value(k)` is the value of class k.

template <class Real, class Integer, class Value>
inline ArgMax<Real, Integer> find_arg_max(const Rule& rule, const Value& value) {
  ArgMax<Real, Integer> best{score_of(rule, value(0), 0)};
  for (std::size_t k = 1; k < rule.classes; ++k) best.consider(score_of(rule, value(k), k), k);
  return best;
}

template <class Value>
inline auto log_odds(const Rule& rule, const Value& value) {
  return score_of(rule, value(1), 1) - score_of(rule, value(0), 0);
}

/// The class to predict. For `Choice::cheapest`, the values must have become posteriors.
template <class Real, class Integer, class Value>
__attribute__((always_inline)) inline Integer choose(const Rule& rule, const Value& value) {
  if (rule.choice == Choice::threshold) {
    return log_odds(rule, value) > rule.threshold ? Integer{} + 1 : Integer{};
  }
  if (rule.choice == Choice::highest) return find_arg_max<Real, Integer>(rule, value).index;
  ArgMax<Real, Integer> cheapest;
  for (std::size_t j = 0; j < rule.classes; ++j) {
    Real cost{};
    for (std::size_t k = 0; k < rule.classes; ++k) {
      cost += value(k) * rule.costs[(j * rule.classes) + k];
    }
    cheapest.consider(-cost, j);
  }
  return cheapest.index;
}

}  // namespace
}  // namespace discriminant::detail
