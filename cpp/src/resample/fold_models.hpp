#pragma once

// For each fold, the models of all the other folds.

#include <cstddef>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "discriminant/solve.hpp"
#include "resample/folded_rows.hpp"

namespace discriminant::detail {

/// What is fitted without each fold.
struct Refits {
  RowClasses classes;
  /// It must serve all the candidates.
  Scatter scatter;
  std::vector<Options> candidates;
  /// Each fold's statistics, if the rows at hand are only a part of the data.
  std::vector<const Statistics*> whole_folds = {};
  /// Set where statistics do not add up over folds. It gathers a whole training set.
  std::function<Statistics(const Batch&, std::vector<Warning>&, const Execution&)> gather = {};
};

struct FoldFindings {
  /// Of each cause, the first fold that warned, and its warning.
  std::map<Warning::Cause, std::pair<std::size_t, Warning>> warnings;
  /// The classes that lie wholly in one fold, and that fold.
  std::map<std::size_t, std::size_t> lone_folds;
};

using FoldVisit = std::function<void(std::size_t fold, std::size_t candidate, const Model& model,
                                     const Execution& execution)>;

/// Visits each fold that has rows with each candidate, from several threads at once.
FoldFindings for_each_fold_model(const FoldedRows& rows, const Refits& refits,
                                 const Execution& execution, const FoldVisit& visit);

/// About the bytes that the statistics of all folds take, when merged.
double statistics_bytes(const FoldedRows& rows, const Refits& refits);

/// Whether the statistics of all folds, side by side, are within `max_statistics_bytes`.
bool fold_statistics_fit(std::size_t features, std::size_t classes, Scatter scatter,
                         std::size_t rows, std::size_t folds);

}  // namespace discriminant::detail
