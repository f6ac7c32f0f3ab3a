#pragma once

// What the Python package asks of a model, beyond its public interface.

#include <cstddef>
#include <vector>

#include "discriminant/model.hpp"

namespace discriminant::detail {

/// `Model::parameters`, for what needs no covariance.
const Parameters& parameters_of(const Model& model);

/// Covariance after covariance, as users hold them. Throws `InputError` if they are too large.
std::vector<double> unpacked_covariances(const Model& model, const Execution& execution);

/// See `DecisionRule::cut`.
double cut_of(const Model& model);

/// How many of these rows `Model::predict` settles in single precision, or `Model::predict_one` if
/// there is just one. No result shows whether the screen ran, so the tests ask.
std::size_t count_screened(const Model& model, const Table& rows);

}  // namespace discriminant::detail
