#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "discriminant/out_of_fold.hpp"
#include "validation/fold_models.hpp"

namespace discriminant::detail {

/// For each row of a fold, writes its prediction and, unless `decisions` is null, its
/// `Output::decision`. Both arrays are indexed by the row's position in the whole table. A row of
/// weight 0 that cannot be scored is predicted from the priors.
void score_fold(const RowsByFold& rows, std::size_t fold, const Model& model,
                std::int32_t* predictions, double* decisions, const Execution& execution);

/// The same for every fold and candidate. The arrays hold all of one candidate's rows, and then the
/// next's.
std::vector<FoldDiagnostics> score_folds(const RowsByFold& rows, const Refits& refits,
                                         std::int32_t* predictions, double* decisions,
                                         const Execution& execution);

/// Each row's fraction of the weight, and its loss by one criterion; the log loss is softened.
struct RowLosses {
  std::optional<Grid::Criterion> criterion = std::nullopt;
  std::vector<double> shares = {};
  std::vector<double> losses = {};
};

/// `selection_losses`, which also fills in `rows` unless that is null.
Losses selection_losses_by_row(const OutOfFold& results, double total_weight,
                               std::optional<double> temperature, RowLosses* rows,
                               const Execution& execution);

/// The total weight of some rows, and the number of them with positive weight.
struct WeightTotals {
  double weight = 0;
  std::size_t rows = 0;

  static WeightTotals of(const FoldSplit& split);
  static WeightTotals of(const std::vector<const Statistics*>& fold_totals, std::size_t rows);
};

/// The warnings to report for a cross-validation with these diagnostics.
std::vector<Warning> validation_warnings(const FoldDiagnostics& found, const Options& options,
                                         WeightTotals totals);

/// Prefixes the warning of one fit with the fold that it left out.
Warning warning_without(std::size_t fold, const Warning& warning);

}  // namespace discriminant::detail
