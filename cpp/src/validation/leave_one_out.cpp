// Leave-one-out cross-validation. Rank-one downdates of the full fit give most rows' posteriors in
// closed form. Each remaining row becomes a fold of its own, and is refitted.

#include "discriminant/leave_one_out.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "discriminant/fit.hpp"
#include "gaussian/gaussians.hpp"
#include "solve/options.hpp"
#include "solve/solve.hpp"
#include "support/table_access.hpp"
#include "validation/downdate.hpp"
#include "validation/out_of_fold.hpp"

namespace discriminant::detail {
namespace {

/// Whether every value is finite, which the closed forms need. Rows of positive weight have been
/// checked already, except for NaN if the model marginalizes.
bool is_finite(const Batch& batch, const Options& options) {
  if (options.decision.marginalize && has_nan(batch.rows)) return false;
  for (std::size_t i = 0; batch.weights && i < batch.rows.rows; ++i) {
    for (std::size_t j = 0; value_at(*batch.weights, i) == 0 && j < batch.rows.columns; ++j) {
      if (!std::isfinite(value_at(batch.rows, i, j))) return false;
    }
  }
  return true;
}

/// Writes the posteriors that have a closed form, and returns the rows that need a refit,
/// ascending.
std::vector<std::size_t> downdate_where_possible(const Batch& batch, const std::int32_t* labels,
                                                 const Moments& moments, const Options& options,
                                                 const Solution& full,
                                                 const SolveDiagnostics& diagnostics, double* out,
                                                 const Execution& execution) {
  const bool singular = was_singular(full.warnings);
  const bool scarce = diagnostics.scarcity > 0;
  const bool has_offsets = !gaussians_of(full.model).parameters.calibration.offsets.empty();
  if (!options.robust && is_finite(batch, options)) {
    if (moments.is_low_rank() && (scarce || always_shrinks(options)) && !singular &&
        !batch.weights && !is_diagonal(options.kind))
      return downdate_gram(full.model, moments, options, batch.rows, labels, out, execution);
    // If the full fit was regularised, the closed forms apply only when leaving out a row cannot
    // change how. That is known only for unweighted rows and dense scatters, when some classes, but
    // not all, were blended with a plain pooled covariance.
    const std::vector<double>& shares = diagnostics.pooled_shares;
    const std::size_t blended = shares.size() - size(std::count(shares.begin(), shares.end(), 0.0));
    const bool keeps_blends = blended < moments.classes && !moments.is_low_rank() && !batch.weights;
    if (scales_one_scatter(options) && !scarce && !diagnostics.within_is_singular &&
        (blended == 0 || keeps_blends) && !(has_offsets && batch.weights))
      return downdate_rows(full.model, moments, options, diagnostics, batch, labels, out,
                           execution);
  }
  std::vector<std::size_t> all(batch.rows.rows);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Writes the posteriors of these rows from refits. Returns a warning if any refit was singular.
std::optional<Warning> refit_without_each(const std::vector<std::size_t>& left_out,
                                          const Batch& batch, RowIndices classes,
                                          const Options& options, double* out,
                                          const Execution& execution) {
  const std::size_t count = batch.rows.rows;
  std::vector<std::int32_t> folds(count, static_cast<std::int32_t>(left_out.size()));
  for (std::size_t fold = 0; fold < left_out.size(); ++fold)
    folds[left_out[fold]] = static_cast<std::int32_t>(fold);
  const FoldSplit split{batch.rows,
                        classes,
                        {folds.data(), std::min(left_out.size() + 1, count)},
                        batch.weights,
                        batch.epsilons};
  const RowsByFold rows(split);
  Refits refits(split, {options});
  refits.left_out = &left_out;
  std::atomic<std::size_t> singular{0};
  const auto visit = [&](std::size_t fold, std::size_t /*candidate*/, const Solution& solution,
                         const Execution& own) {
    const std::size_t row = left_out[fold];
    double* posteriors = out + (row * classes.count);
    try {
      rows.visit_chunks(fold, fold + 1, 0, own, [&](const RowChunk& chunk) {
        solution.model.score(chunk.values, Output::posterior, posteriors, own);
      });
    } catch (const NotFiniteError&) {
      if (weight_of(batch.weights, row) > 0) throw;
      std::copy_n(solution.model.priors().begin(), classes.count, posteriors);
    }
    singular += was_singular(solution.warnings) ? 1 : 0;
  };
  const FoldDiagnostics found = for_each_fold_model(rows, refits, execution, visit)[0];
  if (singular == 0) return std::nullopt;
  const auto& [fold, warning] = found.first_warnings.at(Warning::Cause::singular_covariance);
  return warning_of(warning.cause,
                    "{} row(s) leave a singular covariance when left out. Without {}: {}",
                    singular.load(), row_named(left_out[fold]), Message::of(warning));
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

std::vector<Warning> leave_one_out(const Batch& batch, std::size_t classes, const Options& options,
                                   double* out, const Execution& execution) {
  require(has_density(options.kind), Cause::unsupported,
          "Fisher's discriminant has no posteriors to cross-validate; use LDA");
  require(!options.half_life, Cause::option,
          "leave-one-out does not weight rows by their age; set `half_life` to None");
  auto [statistics, warnings, outliers] = gather(batch, classes, options, execution);
  const Moments& moments = statistics.moments();
  require(moments.seen_classes() == classes, Cause::label,
          "leave-one-out needs a row of every class; leave the empty ones out");
  SolveDiagnostics diagnostics;
  const Solution full = solve_with_diagnostics(statistics, options, diagnostics, execution);
  warnings.insert(warnings.end(), full.warnings.begin(), full.warnings.end());
  const std::size_t weighted = count_weighted(batch.weights, batch.rows.rows);
  if (auto warning = weight_scale_warning(options, moments.total_weight(), weighted))
    warnings.push_back(std::move(*warning));

  std::vector<std::int32_t> labels(batch.rows.rows);
  batch.classes(0, labels.size(), labels.data());
  const std::vector<std::size_t> left_out = downdate_where_possible(
      batch, labels.data(), moments, options, full, diagnostics, out, execution);
  if (left_out.empty()) return warnings;

  Options fixed_priors = options;
  fixed_priors.decision = {full.model.priors()};
  fixed_priors.decision.temperature = options.decision.temperature;
  fixed_priors.decision.marginalize = options.decision.marginalize;
  const auto warning =
      refit_without_each(left_out, batch, {labels.data(), classes}, fixed_priors, out, execution);
  if (warning && !was_singular(full.warnings)) warnings.push_back(*warning);
  return warnings;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
