#include "inference/cleaning.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "inference/missing_cells.hpp"
#include "inference/outliers.hpp"
#include "solve/findings.hpp"
#include "support/table_access.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

/// The rows with weight that a search left out, and those that it judged.
struct Losses {
  std::size_t lost = 0;
  std::size_t rows = 0;

  [[nodiscard]] double share() const {
    return static_cast<double>(lost) / static_cast<double>(std::max<std::size_t>(rows, 1));
  }
};

/// Each row's weight, or 0 for an outlier. It counts each class's `losses`.
std::vector<double> robust_weights(const Batch& batch, const Options& options,
                                   std::vector<Losses>& losses, const Execution& execution) {
  const Structure structure = Structure::of(options.kind);
  SortedRows rows(batch, losses.size(), options.decision.marginalize, execution);
  const Group all = rows.all();
  const std::size_t needed = structure.diagonal() || all.rows() == 0 ? 0 : all.features;
  require<errors::robust_rows>(all.freedom() >= needed, all.rows(), all.rows() - all.freedom(),
                               needed);
  const std::vector<double> pooled =
      structure.per_class ? robust_deviations(all, execution) : std::vector<double>();
  std::vector<double> weights(batch.rows.rows);
  rows.for_each_group(structure, execution, [&](const Group& group, const Execution& own) {
    const bool enough = group.freedom() >= needed;
    require<errors::robust_class_rows>(enough || options.pooling > 0,
                                       class_named(group.first_class), group.rows(), needed);
    const std::vector<double> kept =
        without_outliers(group, enough ? structure.form : Form::diagonal, pooled, own);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      weights[rows.source(group, i)] = kept[i] * group.weights[i];
      Losses& loss = losses[group.first_class + group.class_of(i)];
      loss = {loss.lost + (kept[i] > 0 ? 0 : 1), loss.rows + 1};
    }
  });
  return weights;
}

/// For more than 15% of all rows, or a third of a class if that is more than a handful.
std::optional<Message> heavy_losses(const std::vector<Losses>& losses) {
  const auto note = [](Losses own, const Message& owner) {
    return say<phrases::many_outliers>(std::lround(100 * own.share()), owner);
  };
  Losses all;
  for (const Losses& own : losses) all = {all.lost + own.lost, all.rows + own.rows};
  if (all.share() > 0.15) return note(all, say<phrases::whole_table>());
  for (std::size_t k = 0; k < losses.size(); ++k) {
    if (losses[k].lost > 5 && 3 * losses[k].share() > 1)
      return note(losses[k], class_named(k).spelled());
  }
  return std::nullopt;
}

/// `rows` says what to call them.
Cleaned gather_cleaned(const Batch& batch, std::size_t classes, const Options& options,
                       const Message& rows, const Execution& execution) {
  const Scatter scatter = scatter_for(options);
  if (!options.decision.marginalize)
    return {Statistics(batch, classes, scatter, execution), {}, {}};
  const Structure structure = Structure::of(options.kind);
  // A class that takes in the pooled covariance needs no variance of its own.
  const Structure needed{structure.per_class && options.pooling == 0, structure.form};
  auto [statistics, warnings, cells] =
      gather_incomplete(batch, classes, {structure, scatter, 1e-7, needed}, execution);
  for (Index k = 0, j = 0; k < cells.cols(); ++k) {
    if (statistics.weights()[size(k)] == 0 || cells.col(k).minCoeff(&j) > 0) continue;
    require<errors::empty_column>(cells.row(j).sum() > 0, column_named(size(j)), rows);
    fail<errors::never_observed>(column_named(size(j)), rows, class_named(size(k)));
  }
  return {std::move(statistics), std::move(warnings), {}};
}

}  // namespace

Cleaned clean(const Batch& batch, std::size_t classes, const Options& options, bool robust,
              const Execution& execution) {
  if (!robust) return gather_cleaned(batch, classes, options, say<phrases::any_row>(), execution);
  std::vector<Losses> losses(classes);
  const std::vector<double> weights = robust_weights(batch, options, losses, execution);
  Batch kept = batch;
  kept.weights = row_major(weights.data(), weights.size(), 1);
  Cleaned result = gather_cleaned(kept, classes, options, say<phrases::kept_row>(), execution);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != weight_of(batch.weights, i)) result.outliers.push_back(i);
  }
  if (const std::optional<Message> note = heavy_losses(losses))
    result.warnings.push_back(warning_of(Warning::Cause::outliers, *note));
  return result;
}

}  // namespace discriminant::detail
