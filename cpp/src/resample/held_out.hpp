#pragma once

#include <cstddef>
#include <cstdint>

#include "resample/fold_models.hpp"

namespace discriminant::detail {

/// Of `Output::decision`.
constexpr std::size_t decision_columns(std::size_t classes) { return classes == 2 ? 1 : classes; }

/// Writes each row's class or `rejected` and, unless that is null, its `Output::decision`, under
/// the model of the other folds. One candidate's results follow another's. A row of weight 0 that
/// cannot be scored gets the result of the priors alone.
FoldFindings score_held_out(const FoldedRows& rows, const Refits& refits, std::int32_t* chosen,
                            double* decisions, const Execution& execution);

/// For each bin, such as a fold or a class, the weight of its wrong rows. Then that of all its
/// rows.
std::vector<double> weigh_errors(const std::int32_t* chosen, const std::int32_t* truth,
                                 const std::optional<Table>& weights, RowClasses bins,
                                 std::size_t rows);

}  // namespace discriminant::detail
