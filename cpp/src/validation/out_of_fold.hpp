#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "discriminant/out_of_fold.hpp"
#include "validation/fold_models.hpp"

namespace discriminant::detail {

/// Writes the prediction and, unless that is null, the `Output::decision` of each row of a fold,
/// at the row's own place. A row of weight 0 that cannot be scored gets the result of the priors.
void score_fold(const RowsByFold& rows, std::size_t fold, const Model& model,
                std::int32_t* predictions, double* decisions, const Execution& execution);

/// The same for every fold and candidate. One candidate's results follow another's.
std::vector<FoldDiagnostics> score_folds(const RowsByFold& rows, const Refits& refits,
                                         std::int32_t* predictions, double* decisions,
                                         const Execution& execution);

/// The total weight of some rows, and how many of them have any.
struct WeightTotals {
  double weight = 0;
  std::size_t rows = 0;

  static WeightTotals of(const FoldSplit& split);
  static WeightTotals of(const std::vector<const Statistics*>& fold_totals, std::size_t rows);
};

/// Those of a cross-validation.
std::vector<Warning> validation_warnings(const FoldDiagnostics& found, const Options& options,
                                         WeightTotals totals);

/// The warning of one fold's fit, as that of the whole validation.
Warning warning_without(std::size_t fold, const Warning& warning);

}  // namespace discriminant::detail
