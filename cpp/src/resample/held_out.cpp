#include "resample/held_out.hpp"

#include <algorithm>
#include <array>

#include "score/one_row.hpp"
#include "score/rejection.hpp"
#include "score/tiles.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// The results for a row of which nothing is known. `decisions` may be null.
void score_by_priors(const Scorer& scorer, std::int32_t* chosen, double* decisions) {
  std::vector<double> values = scorer.decision.log_priors();
  const Rule rule = scorer.decision.for_scores(1, values);
  std::vector<double> zeros(values.size());
  *chosen = choose_row(scorer.kernels, rule, zeros.data());
  if (decisions == nullptr) return;
  if (values.size() == 2) values = {values[1] - values[0]};
  std::copy(values.begin(), values.end(), decisions);
}

/// One evaluation gives both results, where `predict` and `score` would take two.
void score_piece(const Scorer& scorer, const Piece& piece, const std::optional<Table>& weights,
                 std::int32_t* chosen, double* decisions, const Execution& execution) {
  const Kernels& kernels = scorer.kernels;
  const std::size_t height = kernels.tile_rows;
  const std::size_t classes = scorer.rule.classes;
  const std::size_t width = decision_columns(classes);
  const auto redo = [&](std::size_t i, TaskRunner& runner) {
    const std::size_t row = piece.row(i);
    double* own = decisions == nullptr ? nullptr : decisions + (row * width);
    if (predict_with_holes(scorer, piece.cells, i, &chosen[row], &runner) &&
        (own == nullptr ||
         score_with_holes(scorer, piece.cells, i, Output::decision, own, &runner))) {
      return true;
    }
    if (weight_of(weights, row) > 0) return false;
    score_by_priors(scorer, &chosen[row], own);
    return true;
  };
  for_each_tile(
      scorer.map, piece.cells, execution,
      [&](std::size_t first, std::size_t count, double* values) {
        std::array<std::int32_t, most_tile_rows> best;  // NOLINT(*-member-init): written next
        judge_tiles(scorer, piece.cells, first, first + count, values, rejected, best.data());
        for (std::size_t i = 0; i < count; ++i) chosen[piece.row(first + i)] = best[i];
        if (decisions == nullptr) return;
        kernels.decide_tile(scorer.rule, values);
        for (std::size_t i = 0; i < count; ++i) {
          double* out = decisions + (piece.row(first + i) * width);
#pragma GCC unroll 4
          for (std::size_t k = 0; k < width; ++k) out[k] = values[(k * height) + i];
        }
      },
      {std::cref(redo), scorer.holes != nullptr});
}

}  // namespace

FoldFindings score_held_out(const FoldedRows& rows, const Refits& refits, std::int32_t* chosen,
                            double* decisions, const Execution& execution) {
  const std::size_t width = decision_columns(refits.classes.count);
  return for_each_fold_model(
      rows, refits, execution,
      [&](std::size_t fold, std::size_t candidate, const Model& model, const Execution& own) {
        const std::size_t start = candidate * rows.table().rows;
        rows.for_each_piece(fold, fold + 1, 0x1p20, own, [&](const Piece& piece) {
          score_piece(model.scorer(), piece, rows.weights(), chosen + start,
                      decisions == nullptr ? nullptr : decisions + (start * width), own);
        });
      });
}

std::vector<double> weigh_errors(const std::int32_t* chosen, const std::int32_t* truth,
                                 const std::optional<Table>& weights, RowClasses bins,
                                 std::size_t rows) {
  check_classes(bins.indices, rows, bins.count, 0);
  std::vector<double> sums(2 * bins.count);
  for (std::size_t i = 0; i < rows;) {
    const std::int32_t bin = bins.indices[i];
    double wrong = 0;
    double all = 0;
    for (; i < rows && bins.indices[i] == bin; ++i) {
      const double weight = weight_of(weights, i);
      wrong += weight * static_cast<double>(chosen[i] != truth[i]);
      all += weight;
    }
    sums[static_cast<std::size_t>(bin)] += wrong;
    sums[bins.count + static_cast<std::size_t>(bin)] += all;
  }
  return sums;
}

}  // namespace discriminant::detail
