#include "metrics/normal.hpp"

#include <cmath>

#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// The chance that a standard normal value lies further than z from 0.
double two_tails(double z) { return std::erfc(std::abs(z) / std::sqrt(2.0)); }

}  // namespace

double normal_reach(double level) {
  require(level > 0 && level < 1, Cause::option,
          "level must be between 0 and 1, such as 0.95, not {}", level);
  constexpr double furthest = 16;  // for any level below 1
  return boundary(0, furthest, [&](double z) { return two_tails(z) > 1 - level; });
}

AucComparison test_of(double difference, double variance) {
  const double z = variance == 0 && difference == 0 ? 0 : difference / std::sqrt(variance);
  return {difference, z, two_tails(z), variance};
}

}  // namespace discriminant::detail
