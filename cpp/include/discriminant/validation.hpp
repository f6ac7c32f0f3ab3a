#pragma once

// Cross-validation and tuning. Each fold's result equals that of calling `fit`
// on the other folds. Unless the fit is robust or uses EM, the folds' statistics are accumulated
// once and merged for each training set. docs/mathematics.md defines the measures.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/folds.hpp"
#include "discriminant/options.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// Borrowed rows, each with a class and a fold.
struct FoldSplit {
  Table rows;
  RowIndices classes;
  RowIndices folds;
  /// As in `Batch`. A row of weight 0 is not trained on but is still predicted, from the priors
  /// alone if it is not finite.
  std::optional<Table> weights = std::nullopt;
  std::vector<double> epsilons = {};
  /// If the reject label equals a class's label, that class. A rejected row then counts as
  /// predicted to be in it.
  std::int32_t rejected_as = rejected;
  /// Set only if these rows are one part of the data: each fold's statistics over all the parts.
  std::vector<const Statistics*> fold_totals = {};
};

/// Each row's out-of-fold prediction, and the weighted mean losses.
struct Validation {
  /// A class index, or `rejected`.
  std::vector<std::int32_t> predictions;
  /// Each row's `Output::decision`, row-major.
  std::vector<double> decisions;
  double accuracy = 0;
  std::vector<double> fold_accuracy;
  // NaN for Fisher's discriminant.
  double log_loss = 0;
  double brier = 0;
  /// The temperature that would minimise the log loss if it replaced the one in the options. See
  /// `best_temperature`.
  double temperature = 1;
  std::vector<Warning> warnings;
};

Validation cross_validate(const FoldSplit& split, const Options& options,
                          const Execution& execution = {});

struct HeldOutDistances {
  /// Each row's squared Mahalanobis distance to the class that the model of the other folds
  /// chooses, which is what `max_distance` limits. NaN for a row that cannot be scored.
  std::vector<double> distances;
  /// Each row's weight, or 0 if that model has not seen its class.
  std::vector<double> weights;
  /// As in `Validation`.
  std::vector<double> decisions;
};

HeldOutDistances held_out_distances(const FoldSplit& split, const Options& options,
                                    const Execution& execution = {});

/// The least of the distances that has at most this share of the weight beyond it.
double distance_at_rate(const std::vector<double>& distances, const std::vector<double>& weights,
                        double rate);

/// If the options have a `reject_rate`, sets their `max_distance` from the held-out distances. The
/// outliers of a robust fit do not count.
Options with_distance_for_rate(const FoldSplit& split, Options options,
                               const Execution& execution = {});

inline constexpr std::size_t max_grid_cells = 10'000;

/// The models to try: QDA with each pooling and each shrinkage towards the diagonal.
struct Grid {
  enum class Criterion { log_loss, brier, error };

  std::vector<double> poolings = {0, 0.25, 0.5, 0.75, 0.9, 1};
  std::vector<double> shrinkages = {1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1};
  Criterion criterion = Criterion::log_loss;
  /// Evaluate each model at the temperature that minimises its own log loss.
  bool calibrate = true;
};

/// One point of the grid, and its mean out-of-fold losses, with the rows weighted to the priors.
/// Rows whose class is absent from their training folds are not counted. The last four are NaN if
/// the point was skipped.
struct GridCell {
  double pooling;
  double shrinkage;
  double temperature;
  double log_loss;
  double brier;
  double error;
};

struct Tuning {
  /// The best model's options, ready for `fit`. At a pooling of 1 the kind is LDA.
  Options best;
  /// Unset if the default LDA was kept.
  std::optional<std::size_t> best_cell;
  /// The best model's mean loss by the criterion. NaN if there was no search.
  double best_loss = 0;
  std::vector<GridCell> cells;
  std::vector<Warning> warnings;
};

/// Grid search: finds the grid point with the least cross-validated loss. A tie goes to more
/// pooling, and then to more shrinkage. `shared` gives the options that the grid does not set, such
/// as priors, costs and `robust`.
///
/// With the default poolings and shrinkages, that point must also beat the default LDA by two
/// paired standard errors. There is then no search if a class has under three rows, and costly
/// quadratic points are skipped unless their neighbours show promise.
Tuning tune(const FoldSplit& split, const Options& shared = {}, const Grid& grid = {},
            const Execution& execution = {}, const Progress& progress = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
