// Out-of-fold predictions, and `cross_validate`.

#include "validation/out_of_fold.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "discriminant/fit.hpp"
#include "score/decide.hpp"
#include "score/one_row.hpp"
#include "score/tiles.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Writes the prediction and the decision values that follow from the priors alone. `decisions` may
/// be null.
void score_by_priors(const Scorer& scorer, std::int32_t* chosen, double* decisions) {
  std::vector<double> values(scorer.rule.classes);
  const Rule rule = scorer.decision.for_scores(1, values);
  std::vector<double> zeros(values.size());
  *chosen = choose_row(scorer.kernels, rule, zeros.data());
  if (decisions == nullptr) return;
  if (values.size() == 2) values = {values[1] - values[0]};
  std::copy(values.begin(), values.end(), decisions);
}

/// Writes predictions and decision values from one evaluation of the scores, where `Model::predict`
/// and `Model::score` would take two.
void score_chunk(const Scorer& scorer, const RowChunk& chunk, const std::optional<Table>& weights,
                 std::int32_t* chosen, double* decisions, const Execution& execution) {
  const Kernels& kernels = scorer.kernels;
  const std::size_t height = kernels.tile_rows;
  const std::size_t classes = scorer.rule.classes;
  const std::size_t width = decision_columns(classes);
  // The fallback for a row whose scores are not finite. It returns false if the row is an error.
  const auto redo = [&](std::size_t i, TaskRunner& runner) {
    const std::size_t row = chunk.row(i);
    double* own = decisions == nullptr ? nullptr : decisions + (row * width);
    if (predict_incomplete_row(scorer, chunk.values, i, &chosen[row], &runner) &&
        (own == nullptr ||
         score_incomplete_row(scorer, chunk.values, i, Output::decision, own, &runner))) {
      return true;
    }
    if (weight_of(weights, row) > 0) return false;
    score_by_priors(scorer, &chosen[row], own);
    return true;
  };
  for_each_tile(
      scorer.map, chunk.values, execution,
      [&](std::size_t first, std::size_t count, double* values) {
        std::array<std::int32_t, max_tile_rows> best;  // NOLINT(*-member-init): written next
        decide_tiles(scorer, chunk.values, first, first + count, values, rejected, best.data());
        for (std::size_t i = 0; i < count; ++i) chosen[chunk.row(first + i)] = best[i];
        if (decisions == nullptr) return;
        kernels.decision_function_tile(scorer.rule, values);
        for (std::size_t i = 0; i < count; ++i) {
          double* out = decisions + (chunk.row(first + i) * width);
#pragma GCC unroll 4
          for (std::size_t k = 0; k < width; ++k) out[k] = values[(k * height) + i];
        }
      },
      {std::cref(redo), scorer.incomplete_rows != nullptr});
}

}  // namespace

void score_fold(const RowsByFold& rows, std::size_t fold, const Model& model,
                std::int32_t* predictions, double* decisions, const Execution& execution) {
  rows.visit_chunks(fold, fold + 1, 0x1p20, execution, [&](const RowChunk& chunk) {
    score_chunk(model.scorer(), chunk, rows.weights(), predictions, decisions, execution);
  });
}

std::vector<FoldDiagnostics> score_folds(const RowsByFold& rows, const Refits& refits,
                                         std::int32_t* predictions, double* decisions,
                                         const Execution& execution) {
  const std::size_t width = decision_columns(refits.classes.count);
  return for_each_fold_model(
      rows, refits, execution,
      [&](std::size_t fold, std::size_t candidate, const Solution& solution, const Execution& own) {
        const std::size_t start = candidate * rows.table().rows;
        score_fold(rows, fold, solution.model, predictions + start,
                   decisions == nullptr ? nullptr : decisions + (start * width), own);
      });
}

WeightTotals WeightTotals::of(const FoldSplit& split) {
  const std::size_t rows = split.rows.rows;
  WeightTotals totals{split.weights ? 0 : static_cast<double>(rows),
                      count_weighted(split.weights, rows)};
  for (std::size_t i = 0; split.weights && i < rows; ++i)
    totals.weight += value_at(*split.weights, i);
  return totals;
}

WeightTotals WeightTotals::of(const std::vector<const Statistics*>& fold_totals, std::size_t rows) {
  WeightTotals totals{0, rows};
  for (const Statistics* fold : fold_totals) totals.weight += fold->moments().total_weight();
  return totals;
}

Warning warning_without(std::size_t fold, const Warning& warning) {
  return warning_of(warning.cause, "Without {} (and perhaps others): {}", fold_named(fold),
                    Message::of(warning));
}

std::vector<Warning> validation_warnings(const FoldDiagnostics& found, const Options& options,
                                         WeightTotals totals) {
  std::vector<Warning> warnings;
  warnings.reserve(found.first_warnings.size());
  for (const auto& [cause, first] : found.first_warnings)
    warnings.push_back(warning_without(first.first, first.second));
  found.warn_of_classes("no model that tests its rows has seen it, and they all count as wrong",
                        warnings);
  if (auto warning = weight_scale_warning(options, totals.weight, totals.rows))
    warnings.push_back(std::move(*warning));
  return warnings;
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void check_validation(const Options& options) {
  require(!options.half_life, Cause::option,
          "`half_life` needs the rows in order, which folds do not keep; leave it unset");
}

FoldModels predict_out_of_fold(const FoldSplit& split, const Options& options,
                               std::int32_t* predictions, double* decisions,
                               const Execution& execution, const Progress& progress) {
  check_validation(options);
  check_options(options, split.classes.count);
  const RowsByFold rows(split);
  ProgressMeter meter(execution, progress, split.folds.count);
  const Refits refits(split, {options}, &meter);
  const FoldDiagnostics found =
      score_folds(rows, refits, predictions, decisions, meter.execution())[0];
  meter.finish();
  return {refits.scaling(0, found.temperatures),
          validation_warnings(found, options, WeightTotals::of(split))};
}

std::vector<Warning> fold_warnings(const std::vector<const Statistics*>& fold_totals,
                                   std::size_t rows, const Options& options,
                                   const Execution& execution) {
  return validation_warnings(diagnose_folds(fold_totals, options, execution), options,
                             WeightTotals::of(fold_totals, rows));
}

Validation cross_validate(const FoldSplit& split, const Options& options,
                          const Execution& execution) {
  const std::size_t rows = split.rows.rows;
  Validation result;
  result.predictions.resize(rows);
  result.decisions.resize(rows * decision_columns(split.classes.count));
  FoldModels models = predict_out_of_fold(split, options, result.predictions.data(),
                                          result.decisions.data(), execution);
  result.warnings = std::move(models.warnings);
  const OutOfFold results{
      rows,          result.predictions.data(), result.decisions.data(), split.classes,
      split.weights, split.rejected_as,         split.folds.indices,     std::move(models.scaling)};
  const auto [wrong, all] = error_weights(results, split.folds);
  const double total = std::accumulate(all.begin(), all.end(), 0.0);
  result.accuracy = (total - std::accumulate(wrong.begin(), wrong.end(), 0.0)) / total;
  for (std::size_t fold = 0; fold < all.size(); ++fold)
    result.fold_accuracy.push_back((all[fold] - wrong[fold]) / all[fold]);
  if (options.kind == Kind::fisher) {
    result.log_loss = result.brier = result.temperature = NAN;
    return result;
  }
  const Losses losses = losses_of(results, total, execution);
  result.log_loss = losses.mean_log_loss();
  result.brier = losses.mean_brier();
  result.temperature = best_temperature(
      [&](double temperature) { return selection_losses(results, total, temperature, execution); });
  return result;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
