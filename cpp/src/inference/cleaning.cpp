#include "inference/cleaning.hpp"

#include <cmath>
#include <utility>

#include "inference/missing_cells.hpp"
#include "inference/outliers.hpp"
#include "solve/findings.hpp"
#include "support/table_access.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

/// Each row's weight, or 0 for an outlier.
std::vector<double> robust_weights(const Batch& batch, std::size_t classes, const Options& options,
                                   const Execution& execution) {
  const Structure structure = Structure::of(options.kind);
  SortedRows rows(batch, classes, options.decision.marginalize, execution);
  const Group all = rows.all();
  const std::size_t needed = structure.diagonal() || all.rows() == 0 ? 0 : all.features;
  require<errors::robust_rows>(all.freedom() >= needed, all.rows(), all.rows() - all.freedom(),
                               needed);
  std::vector<double> weights(batch.rows.rows);
  rows.for_each_group(structure, execution, [&](const Group& group, const Execution& own) {
    const bool enough = group.freedom() >= needed;
    require<errors::robust_class_rows>(enough || options.pooling > 0,
                                       class_named(group.first_class), group.rows(), needed);
    const std::vector<double> kept =
        without_outliers(group, enough ? structure.form : Form::diagonal, own);
    for (std::size_t i = 0; i < kept.size(); ++i) weights[rows.source(group, i)] = kept[i];
  });
  return weights;
}

Cleaned gather_cleaned(const Batch& batch, std::size_t classes, const Options& options,
                       const Execution& execution) {
  const Scatter scatter = scatter_for(options);
  if (!options.decision.marginalize)
    return {Statistics(batch, classes, scatter, execution), {}, {}};
  auto [statistics, warnings, unobserved] =
      gather_incomplete(batch, classes, Structure::of(options.kind), scatter, 1e-7, execution);
  if (unobserved)
    fail<errors::never_observed>(column_named(unobserved->second), class_named(unobserved->first));
  return {std::move(statistics), std::move(warnings), {}};
}

}  // namespace

Cleaned clean(const Batch& batch, std::size_t classes, const Options& options, bool robust,
              const Execution& execution) {
  if (!robust) return gather_cleaned(batch, classes, options, execution);
  const std::vector<double> weights = robust_weights(batch, classes, options, execution);
  Batch kept = batch;
  kept.weights = row_major(weights.data(), weights.size(), 1);
  Cleaned result = gather_cleaned(kept, classes, options, execution);
  double lost = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == weight_of(batch.weights, i)) continue;
    result.outliers.push_back(i);
    lost += weight_of(batch.weights, i);
  }
  constexpr double most_lost = 0.15;
  const double share = lost / (lost + result.statistics.moments().total_weight());
  if (share > most_lost) {
    result.warnings.push_back(warning_of(Warning::Cause::outliers,
                                         say<phrases::many_outliers>(std::lround(100 * share))));
  }
  return result;
}

}  // namespace discriminant::detail
