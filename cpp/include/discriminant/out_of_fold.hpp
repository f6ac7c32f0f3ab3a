#pragma once

// The separate steps of validation.hpp, for callers whose data come in parts or who keep the
// results in their own arrays. In a first pass, merge the `fold_statistics` of all the parts. In
// later passes, give each part those totals in `FoldSplit::fold_totals`, and add up the parts'
// `Losses`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/folds.hpp"
#include "discriminant/options.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"
#include "discriminant/validation.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// Throws `InputError` for options that cannot be cross-validated.
void check_validation(const Options& options);

/// Throws `InputError` for a grid that is empty, out of range or too large.
void check_grid(const Grid& grid);

/// The smallest kind of scatter from which every model of the grid can be estimated.
Scatter scatter_for(const Grid& grid);

/// Throws `InputError` if the statistics of all the folds together would pass a limit.
void check_fold_statistics(std::size_t features, std::size_t classes, Scatter scatter,
                           std::size_t rows, std::size_t folds);

/// The statistics of each fold that has rows in this part.
std::map<std::size_t, Statistics> fold_statistics(const FoldSplit& split, Scatter scatter,
                                                  const Execution& execution = {});

/// The number of columns of `Output::decision`.
constexpr std::size_t decision_columns(std::size_t classes) { return classes == 2 ? 1 : classes; }

/// What is needed to change the temperature of out-of-fold decision values afterwards.
struct FoldScaling {
  /// Of each fold's model; NaN for a fold that has no rows in this part.
  std::vector<double> temperatures;
  /// Those that all the folds share, up to a common term.
  std::vector<double> log_priors;
  /// Each class's prior over its share of the rows: the weights that make the rows a sample of the
  /// population that the priors describe.
  std::vector<double> class_weights;
  /// In the search for a temperature, each row counts with this probability as being of its
  /// likeliest other class, as in Platt's scaling. So a run without errors is not infinitely sure.
  double softening = 0;
};

struct FoldModels {
  FoldScaling scaling;
  std::vector<Warning> warnings;
};

/// Writes `Validation::predictions` and `Validation::decisions`.
FoldModels predict_out_of_fold(const FoldSplit& split, const Options& options,
                               std::int32_t* predictions, double* decisions,
                               const Execution& execution = {}, const Progress& progress = {});

/// The warnings of `predict_out_of_fold` for data in parts. `rows` counts those of positive weight.
std::vector<Warning> fold_warnings(const std::vector<const Statistics*>& fold_totals,
                                   std::size_t rows, const Options& options,
                                   const Execution& execution = {});

/// Borrowed results of `predict_out_of_fold`, with the rows' true classes.
struct OutOfFold {
  std::size_t rows = 0;
  const std::int32_t* predictions = nullptr;
  /// Each row's `Output::decision`. It is infinite for a class whose posterior is exactly 0.
  const double* decisions = nullptr;
  RowIndices truth;
  std::optional<Table> weights = std::nullopt;
  /// As in `FoldSplit`.
  std::int32_t rejected_as = rejected;
  /// Each row's fold, and the folds' scaling. Only a change of temperature needs these.
  const std::int32_t* folds = nullptr;
  FoldScaling scaling = {};
};

/// Writes the posteriors or their logarithms, rows by classes.
void write_posteriors(const OutOfFold& results, bool logarithms, double* out,
                      const Execution& execution = {});

/// For each bin, such as a fold or a class: the weight of its misclassified rows, and of all its
/// rows.
struct ErrorWeights {
  std::vector<double> wrong;
  std::vector<double> all;
};

ErrorWeights error_weights(const OutOfFold& results, RowIndices bins);

/// Sums over rows, in which each row is weighted by its fraction of the total weight of all the
/// parts. The sums of the parts therefore add up to means over the whole data.
struct Losses {
  // Sums over the rows whose true class the model can predict. `share` is their fraction of the
  // weight.
  double share = 0;
  double error = 0;
  double log_loss = 0;
  double brier = 0;
  /// With b the inverse temperature and L the softened log loss, these are b L'(b) and b^2 L''(b).
  double slope = 0;
  double curvature = 0;

  // Sums over the rows whose true class has the posterior 0, because it was absent from the
  // training folds or has the prior 0.
  double impossible_share = 0;
  double impossible_brier = 0;

  // For a `Trial` that is paired, with s a row's fraction of the weight and d its loss minus that
  // under the trial before: the sums of s d, s^2, s^2 d and s^2 d^2, and each fold's of s and s d.
  std::array<double, 4> paired = {};
  std::vector<std::array<double, 2>> paired_by_fold = {};

  Losses& operator+=(const Losses& other);

  // Means over both kinds of row.
  [[nodiscard]] double mean_log_loss() const;
  [[nodiscard]] double mean_brier() const { return brier + impossible_brier; }
};

/// The losses of the results as they are. `total_weight` is that of all parts.
Losses losses_of(const OutOfFold& results, double total_weight, const Execution& execution = {});

/// The losses by which a model is calibrated or chosen, in which the rows are weighted to the
/// priors. With a `temperature`, they are those that every fold's model would have at that one
/// instead of its own, and a row counts as wrong if another class has the highest posterior.
Losses selection_losses(const OutOfFold& results, double total_weight,
                        std::optional<double> temperature, const Execution& execution = {});

/// Temperature scaling: returns the temperature from 0.1 to 10^6 that minimises the softened log
/// loss, to six digits. `losses(t)` must return the `selection_losses` of the whole data at t.
double best_temperature(const std::function<Losses(double)>& losses);

/// A model, and a temperature as for `selection_losses`.
struct Trial {
  Options options;
  std::optional<double> temperature = std::nullopt;
  /// If set, `Losses::paired` compares this criterion row by row with the trial before.
  std::optional<Grid::Criterion> paired = std::nullopt;
};

/// The `selection_losses` of each trial on one part.
std::vector<Losses> losses_of(const FoldSplit& split, const std::vector<Trial>& trials,
                              double total_weight, const Execution& execution = {});

/// A callback that makes one pass over all the parts, and returns their summed losses for each
/// trial.
using LossPass = std::function<std::vector<Losses>(const std::vector<Trial>&)>;

/// `tune` for data in parts. `rows` counts those of positive weight.
Tuning tune(const std::vector<const Statistics*>& fold_totals, std::size_t rows,
            const LossPass& pass, const Options& shared = {}, const Grid& grid = {},
            const Execution& execution = {}, const Progress& progress = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
