#include "validation/temperature.hpp"

#include <algorithm>
#include <cmath>

namespace discriminant::detail {

// A safeguarded Newton's method for a zero of the derivative, with steps in the log of the
// temperature. Once the minimum is bracketed, it bisects whenever a Newton step would leave the
// bracket or is shrinking too slowly.
bool TemperatureSearch::step(const Losses& losses) {
  constexpr double lowest = 0.1;
  constexpr double highest = 1e6;
  constexpr double tolerance = 1e-6;
  constexpr double max_step = 3;
  if (!(losses.slope > 0 || losses.slope < 0)) return false;
  (losses.slope > 0 ? lower_ : upper_) = temperature_;
  if (lower_ == highest || upper_ == lowest) return false;
  double step = std::clamp(losses.slope / losses.curvature, -max_step, max_step);
  if (std::abs(step) < tolerance) return false;
  double next = std::clamp(temperature_ * std::exp(step), lowest, highest);
  if (lower_ && upper_) {
    if (*upper_ <= *lower_ * (1 + tolerance)) return false;
    if (!(next > *lower_ && next < *upper_) || std::abs(step) > 0.7 * std::abs(last_step_)) {
      next = std::sqrt(*lower_ * *upper_);
      step = std::log(*upper_ / *lower_);
    }
  }
  last_step_ = step;
  temperature_ = next;
  return true;
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

double best_temperature(const std::function<Losses(double)>& losses) {
  detail::TemperatureSearch search;
  while (search.step(losses(search.temperature()))) {
  }
  return search.temperature();
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
