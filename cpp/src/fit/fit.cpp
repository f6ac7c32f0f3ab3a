// The path from rows to a model: weight the rows, accumulate their statistics or run EM, and solve.

#include "discriminant/fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "fit/missing_values.hpp"
#include "fit/outliers.hpp"
#include "solve/options.hpp"
#include "statistics/forgetting.hpp"
#include "statistics/moments.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// The number of outliers among some rows of positive weight.
struct OutlierCount {
  std::size_t outliers = 0;
  std::size_t rows = 0;

  [[nodiscard]] double share() const {
    return static_cast<double>(outliers) / static_cast<double>(std::max<std::size_t>(rows, 1));
  }
};

/// Each row's weight, or 0 for an outlier. It also fills each class's entry of `counts`.
std::vector<double> robust_weights(const Batch& batch, const Options& options,
                                   std::vector<OutlierCount>& counts, const Execution& execution) {
  const Structure structure = Structure::of(options.kind);
  SortedRows rows(batch, counts.size(), options.decision.marginalize, execution);
  const Group all = rows.all();
  const std::size_t needed = structure.diagonal() || all.rows() == 0 ? 0 : all.features;
  require(all.degrees_of_freedom() >= needed, Cause::shape,
          "`robust=True` needs at least {} rows for {} features in {} classes, but there are {}; "
          "select "
          "fewer features, or use a naive model, which tests each column separately",
          needed + all.rows() - all.degrees_of_freedom(), needed,
          all.rows() - all.degrees_of_freedom(), all.rows());
  const std::vector<double> pooled =
      structure.per_class ? robust_deviations(all, execution) : std::vector<double>();
  std::vector<double> weights(batch.rows.rows);
  rows.for_each_group(structure, execution, [&](const Group& group, const Execution& own) {
    const bool enough = group.degrees_of_freedom() >= needed;
    require(enough || options.pooling > 0, Cause::shape,
            "`robust=True` needs more rows than features, but {} has {} row(s) for {}; set "
            "`pooling`, or use LDA or a naive model",
            class_named(group.first_class), group.rows(), needed);
    const std::vector<double> kept =
        inlier_mask(group, enough ? structure.form : Form::diagonal, pooled, own);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      weights[rows.source(group, i)] = kept[i] * group.weights[i];
      OutlierCount& count = counts[group.first_class + group.class_of(i)];
      count.outliers += kept[i] > 0 ? 0 : 1;
      ++count.rows;
    }
  });
  return weights;
}

/// A warning if the outliers are over 15% of all the rows, at least half of a class, or over a
/// third of a class and more than five rows.
std::optional<Warning> outlier_warning(const std::vector<OutlierCount>& counts) {
  const auto note = [](OutlierCount own, const Argument& owner) {
    return warning_of(
        Warning::Cause::outliers,
        "The robust fit left out {}% of the rows in {}. So many are seldom errors: the data may be "
        "skewed, or a class may be wider than the others or have subgroups. Transform the skewed "
        "columns, as by a logarithm, or fit without `robust=True`.",
        std::lround(100 * own.share()), owner);
  };
  OutlierCount all;
  for (const OutlierCount& own : counts) all = {all.outliers + own.outliers, all.rows + own.rows};
  if (all.share() > 0.15) return note(all, "the table");
  for (std::size_t k = 0; k < counts.size(); ++k) {
    const double share = counts[k].share();
    if (counts[k].outliers > 5 ? 3 * share > 1 : 2 * share >= 1)
      return note(counts[k], class_named(k));
  }
  return std::nullopt;
}

/// Accumulates the statistics, by EM if the model marginalizes and some values are missing.
/// `row_noun` is the word for a row in error messages.
Gathered gather_with_em(const Batch& batch, std::size_t classes, const Options& options,
                        const char* row_noun, const Execution& execution) {
  const Scatter scatter = scatter_for(options);
  if (!options.decision.marginalize) return {Statistics(batch, classes, scatter, execution)};
  const Structure structure = Structure::of(options.kind);
  // With pooling, a class needs no variance of its own, so only the pooled counts decide whether a
  // column is too sparse.
  const Structure needed{structure.per_class && options.pooling == 0, structure.form};
  auto [statistics, warnings, observed_weights] =
      gather_incomplete(batch, classes, {structure, scatter, 1e-7, needed}, execution);
  for (Index k = 0, j = 0; k < observed_weights.cols(); ++k) {
    if (statistics.weights()[size(k)] == 0 || observed_weights.col(k).minCoeff(&j) > 0) continue;
    require(observed_weights.row(j).sum() > 0, Cause::not_finite,
            "{} is missing in every {}; leave it out", column_named(size(j)), row_noun);
    fail(Cause::not_finite,
         "{} is missing in every {} of {}, so the class has no mean there; leave the column or the "
         "class out",
         column_named(size(j)), row_noun, class_named(size(k)));
  }
  return {std::move(statistics), std::move(warnings), {}};
}

Gathered gather_observed_means(const Batch& batch, std::size_t classes, const Options& options,
                               const char* /*row_noun*/, const Execution& execution) {
  if (!options.decision.marginalize)
    return {Statistics(batch, classes, Scatter::diagonal, execution)};
  ExpectedStatistics found = gather_incomplete(
      batch, classes, {Structure::of(Scatter::diagonal), Scatter::diagonal}, execution);
  Moments& moments = found.statistics.moments();
  for (Index k = 0; k < found.observed_weights.cols(); ++k) {
    for (Index j = 0; j < found.observed_weights.rows(); ++j) {
      if (found.observed_weights(j, k) == 0)
        moments.means[(size(k) * moments.stride) + size(j)] = NAN;
    }
  }
  return {std::move(found.statistics)};
}

/// Calls one of the two functions above on the rows that are not outliers.
Gathered gather_robustly(const Batch& batch, std::size_t classes, const Options& options,
                         decltype(gather_with_em) gather_kept, const Execution& execution) {
  std::vector<OutlierCount> counts(classes);
  const std::vector<double> weights = robust_weights(batch, options, counts, execution);
  for (std::size_t k = 0; k < classes; ++k) {
    require(counts[k].rows != 2 || counts[k].outliers == 0, Cause::label,
            "the two rows of {} lie so far apart that one is an outlier, and `robust=True` cannot "
            "tell which; remove the wrong one, or add a third row",
            class_named(k));
  }
  Batch kept = batch;
  kept.weights = row_major(weights.data(), weights.size(), 1);
  Gathered result = gather_kept(kept, classes, options, "row (outliers aside)", execution);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] != weight_of(batch.weights, i)) result.outliers.push_back(i);
  }
  result.statistics.moments().provenance.trimmed = !result.outliers.empty();
  if (auto warning = outlier_warning(counts)) result.warnings.push_back(std::move(*warning));
  return result;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Fit fit(const Batch& batch, std::size_t classes, const Options& options,
        const Execution& execution) {
  check_options(options, classes);
  auto [statistics, warnings, outliers] = gather(batch, classes, options, execution);
  Solution solution = solve(statistics, options, execution);
  if (needs_second_pass(solution, options)) {
    solution = refine(
        solution,
        whitened_covariances(solution.model, statistics, batch, outliers, options, execution),
        execution);
  }
  warnings.insert(warnings.end(), solution.warnings.begin(), solution.warnings.end());
  const std::size_t rows = count_weighted(batch.weights, batch.rows.rows);
  if (auto warning = weight_scale_warning(options, statistics.moments().total_weight(), rows))
    warnings.push_back(std::move(*warning));
  return {std::move(solution.model), std::move(statistics), std::move(warnings),
          std::move(outliers)};
}

Gathered gather(const Batch& batch, std::size_t classes, const Options& options,
                const Execution& execution) {
  if (!needs_all_rows(options))
    return {gather_part(batch, classes, scatter_for(options), options, execution)};
  if (!options.robust) return gather_with_em(batch, classes, options, "row", execution);
  check_robust(options);
  return gather_robustly(batch, classes, options, gather_with_em, execution);
}

Gathered gather_means(const Batch& batch, std::size_t classes, const Options& options,
                      const Execution& execution) {
  Options naive = options;
  naive.kind = is_quadratic(options.kind) ? Kind::naive_qda : Kind::naive_lda;
  return options.robust ? gather_robustly(batch, classes, naive, gather_observed_means, execution)
                        : gather_observed_means(batch, classes, naive, "row", execution);
}

bool needs_all_rows(const Options& options) {
  return options.robust || (options.decision.marginalize && !options.half_life);
}

void check_parts(const Options& options) {
  require(!options.robust, Cause::option,
          "`robust=True` needs all the rows in memory at once, so it cannot learn from a stream, "
          "from Dask or from statistics; call fit on an array or a frame, or set it to False");
}

Statistics gather_part(const Batch& batch, std::size_t classes, Scatter scatter,
                       const Options& options, const Execution& execution) {
  check_parts(options);
  if (!options.half_life) return {batch, classes, scatter, execution};
  return decayed_statistics(batch, classes, scatter, {*options.half_life, options.class_forgetting},
                            execution);
}

Elapsed elapsed_in(const Batch& batch, std::size_t classes, const Options& options) {
  Elapsed elapsed{batch.rows.rows};
  if (!options.half_life || !options.class_forgetting) return elapsed;
  elapsed.by_class.resize(classes);
  std::array<std::int32_t, 1024> run;  // NOLINT(*-member-init): written before it is read
  for (std::size_t first = 0; first < elapsed.rows; first += run.size()) {
    const std::size_t count = std::min(run.size(), elapsed.rows - first);
    batch.classes(first, count, run.data());
    check_classes(run.data(), count, classes, first);
    for (std::size_t i = 0; i < count; ++i) ++elapsed.by_class[static_cast<std::size_t>(run[i])];
  }
  return elapsed;
}

void merge_earlier(Statistics& later, const Statistics& earlier, const Elapsed& elapsed,
                   const Options& options, const Execution& execution) {
  if (!options.half_life) return later.merge(earlier, 0, execution);
  const std::vector<std::size_t> rows =
      options.class_forgetting ? elapsed.by_class : std::vector(earlier.classes(), elapsed.rows);
  require(rows.size() >= earlier.classes(), Cause::shape,
          "forgetting by class needs the number of later rows in each class; use elapsed_in");
  merge_aged(later, earlier, rows, {*options.half_life, options.class_forgetting}, execution);
}

std::optional<Warning> weight_scale_warning(const Options& options, double total_weight,
                                            std::size_t rows) {
  if (options.ddof == 0 || 4 * total_weight >= static_cast<double>(rows)) return std::nullopt;
  return warning_of(Warning::Cause::weight,
                    "ddof=1 counts rows by sample_weight, which sums to {} over {} rows; scale the "
                    "weights to a mean of 1, or use ddof=0",
                    total_weight, rows);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
