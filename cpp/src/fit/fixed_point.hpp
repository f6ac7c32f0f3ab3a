#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "gaussian/matrices.hpp"

namespace discriminant::detail {

/// One step of an iteration that lowers a loss, on parameters of a size near 1.
struct Descent {
  VectorXd next;
  double loss;   ///< where it started
  double noise;  ///< the rounding in both
};

/// Empty for parameters that are not allowed.
using Descend = std::function<std::optional<Descent>(const VectorXd&)>;

inline constexpr std::size_t most_descents = 1000;

/// Moves x to within about `tolerance` of a fixed point. False if it is still far from one after
/// `most_descents` steps.
bool find_fixed_point(VectorXd& x, const Descend& descend, double tolerance);

}  // namespace discriminant::detail
