#pragma once

#include <optional>

#include "discriminant/model.hpp"
#include "discriminant/statistics.hpp"

namespace discriminant::detail {

/// If just one class has weight, a model that gives it the posterior 1 for every row that the
/// options let it score. Only its predictions and posteriors have a meaning.
std::optional<Model> single_class_model(const Statistics& statistics, const Options& options);

}  // namespace discriminant::detail
