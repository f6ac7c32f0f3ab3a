// Squared extrapolation (Varadhan and Roland, 2008). Two steps give the first and second
// differences r and v. If they shrink geometrically, the limit is x + 2 a r + a^2 v, with a = |r| /
// |v|.

#include "fit/fixed_point.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace discriminant::detail {

bool find_fixed_point(VectorXd& x, const Descend& descend, double tolerance) {
  constexpr double growth = 4;
  constexpr double harmless_error = 1e-3;
  // A likelihood that is this flat cannot tell such small differences.
  constexpr std::size_t slow_steps = 200;
  double reach = growth;
  double error = std::numeric_limits<double>::infinity();
  std::optional<Descent> first = descend(x);
  for (std::size_t steps = 1; first && steps < most_descents; steps += 3) {
    const std::optional<Descent> second = descend(first->next);
    if (!second) break;
    if (steps > slow_steps) tolerance = std::max(tolerance, harmless_error / 10);
    const VectorXd r = first->next - x;
    const VectorXd v = second->next - first->next - r;
    const double a = std::max(1.0, r.norm() / v.norm());
    const double step = r.lpNorm<Eigen::Infinity>();
    error = step * std::min(a, 1e3);
    // A variance on its way to 0 takes tiny steps, but still lowers the loss.
    const bool level = first->loss - second->loss < std::max(1e-3, tolerance);
    if (level && (error <= tolerance || step <= second->noise)) {
      x = second->next;
      return true;
    }
    const double length = std::min(a, reach);
    std::optional<Descent> landed = descend(x + (2 * length * r) + (length * length * v));
    first = landed ? descend(landed->next) : std::nullopt;
    if (landed && first && first->loss <= second->loss + second->noise) {
      x = std::move(landed->next);
      if (length == reach) reach *= growth;
    } else {
      x = second->next;
      first = descend(x);
      reach = std::max(1.0, length / growth);
    }
  }
  return error <= harmless_error;
}

}  // namespace discriminant::detail
