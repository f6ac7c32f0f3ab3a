#pragma once

#include <optional>

#include "discriminant/model.hpp"
#include "discriminant/statistics.hpp"
#include "score/scorer.hpp"
#include "solve/diagnostics.hpp"

namespace discriminant::detail {

/// `solve`, which also fills in `diagnostics`. Their class indices count only the classes with
/// weight.
Solution solve_with_diagnostics(const Statistics& statistics, const Options& options,
                                SolveDiagnostics& diagnostics, const Execution& execution,
                                Screening screening = Screening::if_faster);

/// If only one class has weight, a model that gives it the posterior 1 for every row that the
/// options allow it to score. Only its predictions and posteriors are meaningful.
std::optional<Model> single_class_model(const Statistics& statistics, const Options& options);

}  // namespace discriminant::detail
