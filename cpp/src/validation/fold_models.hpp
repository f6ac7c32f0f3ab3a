#pragma once

// Fits the models of a cross-validation: for each fold, the model of all the other folds.

#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "discriminant/out_of_fold.hpp"
#include "discriminant/solve.hpp"
#include "support/progress.hpp"
#include "validation/rows_by_fold.hpp"

namespace discriminant::detail {

/// The classes of the whole data, even if the split holds only a part.
struct ClassTotals {
  explicit ClassTotals(const FoldSplit& split);

  /// Of the total weight. Empty if there is none.
  std::vector<double> shares;
  /// Each class's sample size, as `Moments::rows` counts it.
  std::vector<double> sizes;
  /// The number of rows that the weights are worth: their total if they are whole, and otherwise
  /// the sum of the classes' Kish sizes.
  double effective_rows = 0;
};

/// The candidate models to fit on each training set, and how to gather their statistics.
struct Refits {
  /// Every fold's model gets the priors of all the rows, unless the options have their own. Priors
  /// from the training rows would count against whichever class the fold holds most of.
  Refits(const FoldSplit& split, std::vector<Options> options, ProgressMeter* progress = nullptr);

  [[nodiscard]] FoldScaling scaling(std::size_t candidate, std::vector<double> temperatures) const;

  ClassTotals totals;
  RowIndices classes;
  std::vector<Options> candidates;
  /// As in `FoldSplit`. If these are given and the split has no rows, every fold is visited.
  std::vector<const Statistics*> fold_totals;
  /// A kind of scatter from which every candidate can be estimated.
  Scatter scatter;
  /// Whether each training set is gathered from its rows. That is needed for a robust fit and for
  /// EM, whose statistics are not a sum over folds.
  bool gathers_from_rows = false;
  /// For leave-one-out: fold i is the single row `(*left_out)[i]`. One more fold holds all the
  /// other rows, and is only trained on.
  const std::vector<std::size_t>* left_out = nullptr;
  /// If set, each model that has been visited counts as a step.
  ProgressMeter* meter;
};

/// What one candidate's fits over all the folds showed.
struct FoldDiagnostics {
  /// Of each fold's model; NaN for a fold that was not visited.
  std::vector<double> temperatures;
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

FoldSplit split_without_rows(const std::vector<const Statistics*>& fold_totals);

/// The diagnostics of one candidate, computed from the folds' statistics without any rows.
FoldDiagnostics diagnose_folds(const std::vector<const Statistics*>& fold_totals,
                               const Options& options, const Execution& execution);

/// The approximate size in bytes of the merged statistics of all the folds.
double statistics_bytes(const RowsByFold& rows, const Refits& refits);

}  // namespace discriminant::detail
