// Held-out distances, and the limit on them that rejects a given share of rows.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "discriminant/fit.hpp"
#include "discriminant/out_of_fold.hpp"
#include "score/one_row.hpp"
#include "score/scorer.hpp"
#include "score/tiles.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"
#include "validation/out_of_fold.hpp"

namespace discriminant::detail {
namespace {

void measure_chunk(const Scorer& scorer, const RowChunk& chunk, const std::optional<Table>& weights,
                   const std::int32_t* chosen, double* distances, const Execution& execution) {
  const auto redo = [&](std::size_t i, TaskRunner& runner) {
    const std::size_t row = chunk.row(i);
    std::vector<double> all(scorer.rule.classes);
    const bool scored =
        score_incomplete_row(scorer, chunk.values, i, Output::distance, all.data(), &runner);
    distances[row] = scored ? all[size(chosen[row])] : NAN;
    return scored || weight_of(weights, row) == 0;
  };
  for_each_tile(scorer.distances.map(), chunk.values, execution,
                [&](std::size_t first, std::size_t count, const double* values) {
                  for (std::size_t i = 0; i < count; ++i) {
                    const std::size_t row = chunk.row(first + i);
                    distances[row] = values[(size(chosen[row]) * scorer.kernels.tile_rows) + i];
                  }
                },
                {std::cref(redo), scorer.incomplete_rows != nullptr});
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

HeldOutDistances held_out_distances(const FoldSplit& split, const Options& options,
                                    const Execution& execution) {
  if (!has_density(options.kind)) refuse_fisher("distances");
  Options plain = options;
  plain.decision.min_posterior = plain.decision.max_distance = plain.decision.reject_rate = {};
  check_validation(plain);
  check_options(plain, split.classes.count);
  const RowsByFold rows(split);
  const std::size_t count = split.rows.rows;
  HeldOutDistances found{std::vector<double>(count, NAN), std::vector<double>(count),
                         std::vector<double>(count * decision_columns(split.classes.count))};
  std::vector<std::int32_t> chosen(count);
  const auto visit = [&](std::size_t fold, std::size_t /*candidate*/, const Solution& solution,
                         const Execution& own) {
    const Model& model = solution.model;
    score_fold(rows, fold, model, chosen.data(), found.decisions.data(), own);
    if (seen_classes(gaussians_of(model).parameters) < 2) return;
    rows.visit_chunks(fold, fold + 1, 0x1p20, own, [&](const RowChunk& chunk) {
      measure_chunk(model.scorer(), chunk, split.weights, chosen.data(), found.distances.data(),
                    own);
      for (std::size_t i = 0; i < chunk.values.rows; ++i) {
        const std::size_t row = chunk.row(i);
        const bool is_known = model.weights()[size(split.classes.indices[row])] > 0;
        found.weights[row] = is_known ? weight_of(split.weights, row) : 0;
      }
    });
  };
  for_each_fold_model(rows, {split, {plain}}, execution, visit);
  return found;
}

double distance_at_rate(const std::vector<double>& distances, const std::vector<double>& weights,
                        double rate) {
  require(distances.size() == weights.size(), Cause::shape, "give one weight per distance");
  std::vector<std::pair<double, double>> rows;
  double total = 0;
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (!(weights[i] > 0 && distances[i] >= 0)) continue;
    rows.emplace_back(distances[i], weights[i]);
    total += weights[i];
  }
  require(!rows.empty(), Cause::folds,
          "no held-out row has a class that its model knows, as with one row a class, so `rate` "
          "has no distances to go by; add rows, or set `max_distance` from the "
          "Validation.distances of similar data");
  std::sort(rows.rbegin(), rows.rend());
  std::size_t last = 0;
  for (double beyond = rows[0].second; last + 1 < rows.size() && beyond <= (rate + 1e-12) * total;)
    beyond += rows[++last].second;
  return std::max(rows[last].first, std::numeric_limits<double>::min());
}

Options with_distance_for_rate(const FoldSplit& split, Options options,
                               const Execution& execution) {
  const std::optional<double> rate = options.decision.reject_rate;
  if (!rate) return options;
  require(!options.half_life, Cause::option,
          "`rate` is found in folds, which do not keep the order that `half_life` needs; set "
          "`max_distance` instead");
  HeldOutDistances found = held_out_distances(split, options, execution);
  options.decision.max_distance = 1;
  if (options.robust) {
    const Batch batch{split.rows, class_indices(split.classes.indices), split.weights,
                      split.epsilons};
    for (const std::size_t row : gather(batch, split.classes.count, options, execution).outliers)
      found.weights[row] = 0;
  }
  options.decision.max_distance = distance_at_rate(found.distances, found.weights, *rate);
  check_options(options, split.classes.count);
  return options;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
