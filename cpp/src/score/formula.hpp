#pragma once

#include "discriminant/formula.hpp"

namespace discriminant::detail {

/// The part of `formula_of` that a linear model has, in float64.
Formula linear_formula_of(const Model& model);

}  // namespace discriminant::detail
