// Checks the arguments of a scan, and turns its null distribution into p-values.

#include "discriminant/scan.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "discriminant/out_of_fold.hpp"
#include "gaussian/gaussians.hpp"
#include "support/message.hpp"
#include "validation/rows_by_fold.hpp"
#include "validation/scanner.hpp"

namespace discriminant::detail {
namespace {

void check_problems(const FoldSplit& split, const Problems& problems, const Options& options,
                    bool generalize) {
  const std::vector<std::size_t>& starts = problems.starts;
  require(starts.size() > 1 && starts[0] == 0 && starts.back() == problems.columns.size() &&
              std::is_sorted(starts.begin(), starts.end()),
          Cause::shape, "a scan needs at least one problem, and starts that ascend from 0");
  std::size_t widest = 0;
  std::vector<bool> listed(split.rows.columns);
  for (std::size_t p = 0; p < problems.count(); ++p) {
    const Argument name(Subject::problem, p);
    require(problems.features(p) > 0, Cause::shape, "{} has no columns; leave it out", name);
    require(!generalize || problems.features(p) == problems.features(0), Cause::shape,
            "`generalize` needs problems of one size, but {} has another", name);
    for (std::size_t j = starts[p]; j < starts[p + 1]; ++j) {
      require(problems.columns[j] < split.rows.columns, Cause::shape,
              "{} has the column {}, but they are numbered from 0 to {}", name, problems.columns[j],
              split.rows.columns - 1);
      require(!listed[problems.columns[j]], Cause::shape,
              "{} lists {} twice; list each once, or give an adjacency matrix as an array", name,
              column_named(problems.columns[j]));
      listed[problems.columns[j]] = true;
    }
    for (std::size_t j = starts[p]; j < starts[p + 1]; ++j) listed[problems.columns[j]] = false;
    widest = std::max(widest, problems.features(p));
  }
  check_fit_limits(options, widest, split.classes.count, split.rows.rows);
}

void check_permutations(std::size_t permutations, std::size_t least) {
  require(permutations >= least && permutations <= max_permutations, Cause::option,
          "`n_permutations` must be an integer from {} to {}, not {}", least, max_permutations,
          permutations);
}

/// Throws `InputError` if no label can move, and warns if few can.
void check_movable(const Shuffler& shuffler, std::size_t rows, bool has_groups,
                   std::vector<Warning>& warnings) {
  constexpr std::size_t enough_runs = 8;
  if (shuffler.swaps_runs() && shuffler.runs() < enough_runs) {
    warnings.push_back(warning_of(
        Warning::Cause::folds,
        "the labels come in only {} runs, and the runs of a class differ, so whole runs were "
        "shuffled and the p-value cannot be small; record more runs, or if the rows are "
        "independent, shuffle them first",
        shuffler.runs()));
  }
  const bool by_group = has_groups && !shuffler.swaps_groups();
  const char* unit = by_group ? "group" : "fold";
  const char* remedy = "use fewer folds, which each hold several classes";
  if (by_group) remedy = "test the groups of one class apart from the mixed ones";
  if (!has_groups) remedy = "use fewer folds, or if each is a subject, pass them as groups";
  require(shuffler.movable_rows() > 0, Cause::folds,
          "each {} has one class, so no label can move within its {}; {}", unit, unit, remedy);
  if (2 * shuffler.movable_rows() >= rows) return;
  warnings.push_back(warning_of(
      Warning::Cause::folds,
      "only {} of {} rows share their {} with another class, so shuffling changes little and the "
      "p-value is too high; {}",
      shuffler.movable_rows(), rows, unit, remedy));
}

std::vector<double> corrected_p_values(const Scan& scan) {
  const auto count = index(scan.scores.size());
  std::vector<double> maxima;
  for (auto first = scan.null.begin(); first != scan.null.end(); first += count)
    maxima.push_back(*std::max_element(first, first + count));
  std::sort(maxima.begin(), maxima.end());
  std::vector<double> p_values;
  p_values.reserve(scan.scores.size());
  for (const double score : scan.scores) {
    // Equal scores may differ in their rounding.
    const auto as_good =
        maxima.end() - std::lower_bound(maxima.begin(), maxima.end(), score - 1e-13);
    p_values.push_back(static_cast<double>(1 + as_good) / static_cast<double>(1 + maxima.size()));
  }
  return p_values;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Problems Problems::over_time(std::size_t features, std::size_t times) {
  Problems problems;
  for (std::size_t t = 0; t < times; ++t) {
    for (std::size_t j = 0; j < features; ++j) problems.columns.push_back((j * times) + t);
    problems.starts.push_back(problems.columns.size());
  }
  return problems;
}

Scan scan(const FoldSplit& split, const Problems& problems, const Options& options,
          const ScanOptions& scan_options, const Execution& execution, const Progress& progress) {
  const auto& [scoring, generalize, patterns, permutations, seed, groups] = scan_options;
  const std::size_t rows = split.rows.rows;
  check_validation(options);
  check_options(options, split.classes.count);
  check_permutations(permutations, 0);
  require(!split.weights && split.fold_totals.empty(), Cause::unsupported,
          "a scan or a permutation test needs all the rows at once, without weights");
  require(scoring != Scoring::roc_auc || split.classes.count == 2, Cause::option,
          R"(`scoring="roc_auc"` needs two classes, but there are {}; use "balanced_accuracy")",
          split.classes.count);
  require(rows > 0 && (split.epsilons.empty() || split.epsilons.size() == split.rows.columns),
          Cause::shape, "a scan needs rows, and an epsilon for each column or for none");
  check_rows(split.classes, rows, std::nullopt);
  check_rows(split.folds, rows, std::nullopt);
  if (groups) check_groups(*groups, split.folds.indices, rows);
  check_problems(split, problems, options, generalize);
  const auto count = static_cast<double>(problems.count());
  const double scores = (generalize ? count : 1) * count * static_cast<double>(1 + permutations);
  require(scores <= max_scan_scores, Cause::limit,
          "{} scores are past the limit of {}; use fewer problems or a smaller `n_permutations`",
          scores, max_scan_scores);

  // The priors of the sample would hide a rare class from a score that counts all classes alike.
  Options scored = options;
  if (scoring == Scoring::balanced_accuracy && has_density(options.kind) &&
      !options.decision.priors)
    scored.decision.uniform_priors = true;

  Scan result;
  ProgressMeter meter(execution, progress, static_cast<std::size_t>(scores));
  Scanner scanner(split, problems, scored, scan_options, meter, result);
  scanner.score_true_labels();
  if (permutations > 0) {
    const Shuffler shuffler(split, groups, seed, meter.execution());
    check_movable(shuffler, rows, groups.has_value(), result.warnings);
    scanner.score_permutations(shuffler);
    result.p_values = corrected_p_values(result);
  }
  meter.finish();
  return result;
}

PermutationTest permutation_test(const FoldSplit& split, const Options& options,
                                 std::size_t permutations, std::uint64_t seed,
                                 std::optional<RowIndices> groups, Scoring scoring,
                                 const Execution& execution, const Progress& progress) {
  check_permutations(permutations, 1);
  Scan found = scan(split, Problems::over_time(split.rows.columns, 1), options,
                    {scoring, false, false, permutations, seed, groups}, execution, progress);
  return {found.scores[0], found.accuracies[0], found.p_values[0], std::move(found.null),
          std::move(found.warnings)};
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
