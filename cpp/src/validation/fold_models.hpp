#pragma once

// For each fold, the models of all the other folds.

#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "discriminant/solve.hpp"
#include "validation/rows_by_fold.hpp"

namespace discriminant::detail {

/// What is fitted without each fold.
struct Refits {
  Refits(const FoldSplit& split, std::vector<Options> options);

  RowIndices classes;
  std::vector<Options> candidates;
  /// As in `FoldSplit`. With these and no rows at all, every fold is visited.
  std::vector<const Statistics*> fold_totals;
  /// It serves all the candidates.
  Scatter scatter;
  /// Whether each training set is gathered whole, because its statistics are not a sum over folds.
  bool gathers_afresh;
  /// For leave-one-out: fold i is the row `(*left_out)[i]`, and a further fold is never tested.
  const std::vector<std::size_t>* left_out = nullptr;
};

/// What the fits of one candidate found.
struct FoldDiagnostics {
  /// For each cause, the first fold that warned of it, and that warning.
  std::map<Warning::Cause, std::pair<std::size_t, Warning>> first_warnings;
  /// The classes that lie wholly in one fold, and that fold.
  std::map<std::size_t, std::size_t> single_fold_classes;

  /// Appends a warning of such classes, if there are any. `effect` completes "so ...".
  void warn_of_classes(const char* effect, std::vector<Warning>& warnings) const;
};

using FoldVisit = std::function<void(std::size_t fold, std::size_t candidate,
                                     const Solution& solution, const Execution& execution)>;

/// Visits each fold that has rows with each candidate, from several threads at once. Returns the
/// diagnostics of each candidate.
std::vector<FoldDiagnostics> for_each_fold_model(const RowsByFold& rows, const Refits& refits,
                                                 const Execution& execution,
                                                 const FoldVisit& visit);

/// The diagnostics of one model from the statistics of whole folds.
FoldDiagnostics diagnose_folds(const std::vector<const Statistics*>& fold_totals,
                               const Options& options, const Execution& execution);

/// About the bytes that the statistics of all folds take, when merged.
double statistics_bytes(const RowsByFold& rows, const Refits& refits);

}  // namespace discriminant::detail
