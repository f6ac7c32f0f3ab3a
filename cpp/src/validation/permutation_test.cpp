// The permutation test of a cross-validated score. LDA has a closed form for each permutation's
// predictions. Other models, and permutations for which that form is unsafe, are refitted.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "discriminant/roc.hpp"
#include "gaussian/gaussians.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "validation/fold_models.hpp"
#include "validation/out_of_fold.hpp"
#include "validation/permuted_lda.hpp"
#include "validation/shuffler.hpp"

namespace discriminant::detail {
namespace {

/// The out-of-fold results of one labelling.
class FoldPredictions {
 public:
  FoldPredictions(const FoldSplit& split, Scoring scoring)
      : split_(split),
        classes_(split.rows.rows),
        decisions_(scoring == Scoring::roc_auc ? split.rows.rows : 0) {}

  std::int32_t* classes() { return classes_.data(); }
  /// Null unless the score needs them.
  double* decisions() { return decisions_.empty() ? nullptr : decisions_.data(); }

  [[nodiscard]] double score(Scoring scoring, const std::int32_t* labels) const {
    const std::size_t rows = classes_.size();
    if (scoring == Scoring::roc_auc)
      return roc_auc({row_major(decisions_.data(), rows, 1), class_indices(labels)}, {1, {}});
    std::vector<std::size_t> correct(split_.classes.count);
    std::vector<std::size_t> totals(correct);
    for (std::size_t i = 0; i < rows; ++i) {
      const std::size_t bin = scoring == Scoring::accuracy ? 0 : size(labels[i]);
      correct[bin] +=
          (classes_[i] == rejected ? split_.rejected_as : classes_[i]) == labels[i] ? 1 : 0;
      ++totals[bin];
    }
    double recalls = 0;
    double bins = 0;
    for (std::size_t bin = 0; bin < totals.size(); ++bin) {
      if (totals[bin] == 0) continue;
      recalls += static_cast<double>(correct[bin]) / static_cast<double>(totals[bin]);
      ++bins;
    }
    return recalls / bins;
  }

 private:
  const FoldSplit& split_;
  std::vector<std::int32_t> classes_;
  std::vector<double> decisions_;
};

class NullDistribution {
 public:
  NullDistribution(const FoldSplit& split, const RowsByFold& rows, const Options& options,
                   const Shuffler& shuffler, Scoring scoring)
      : split_(split),
        rows_(rows),
        options_(options),
        refits_(split, {options}),
        shuffler_(shuffler),
        scoring_(scoring) {}

  [[nodiscard]] std::vector<double> scores(std::size_t count, const Execution& execution) const {
    std::vector<double> found(count, NAN);
    if (shuffler_.keeps_counts() && PermutedLda::is_faster(rows_, refits_))
      score_in_closed_form(found, execution);
    std::vector<std::size_t> left;
    for (std::size_t p = 0; p < count; ++p) {
      if (std::isnan(found[p])) left.push_back(p);
    }
    NestedRunner(execution).run(left.size(), 8 * statistics_bytes(rows_, refits_),
                                [&](std::size_t i, const Execution& own) {
                                  found[left[i]] = score_by_refitting(left[i], own);
                                });
    return found;
  }

 private:
  /// Leaves NaN for the permutations that need a refit.
  void score_in_closed_form(std::vector<double>& found, const Execution& execution) const {
    std::vector<std::optional<PermutedLda>> models(rows_.folds());
    for_each_fold_model(rows_, refits_, execution,
                        [&](std::size_t fold, std::size_t /*candidate*/, const Solution& solution,
                            const Execution& own) {
                          models[fold] = PermutedLda::of(rows_, refits_, fold, solution, own);
                        });
    if (std::find(models.begin(), models.end(), std::nullopt) != models.end()) return;
    const std::size_t each =
        1 + ((std::size_t{1} << 18U) / (split_.rows.rows * split_.rows.columns));
    const std::size_t tasks = (found.size() + each - 1) / each;
    TaskRunner runner(execution);
    runner.run(tasks, runner.workers_for(tasks), [&](std::size_t /*worker*/, std::size_t task) {
      Shuffler::Draw draw;
      FoldPredictions predicted(split_, scoring_);
      for (std::size_t p = task * each; p < std::min(found.size(), (task + 1) * each); ++p) {
        shuffler_.shuffle(p, draw);
        const bool solved = std::all_of(models.begin(), models.end(), [&](const auto& model) {
          return model &&
                 model->predict(draw.labels.data(), predicted.classes(), predicted.decisions());
        });
        if (solved) found[p] = predicted.score(scoring_, draw.labels.data());
      }
    });
  }

  // A permutation that cannot be fitted is drawn again. The true labels can be fitted, so the test
  // is still exact, conditional on the labelling being one that can.
  [[nodiscard]] double score_by_refitting(std::size_t number, const Execution& execution) const {
    constexpr std::uint64_t max_draws = 1000;
    Shuffler::Draw draw;
    FoldPredictions predicted(split_, scoring_);
    for (std::uint64_t attempt = 0;; ++attempt) {
      shuffler_.shuffle(number + (attempt << 32U), draw);
      FoldSplit shuffled = split_;
      shuffled.classes.indices = draw.labels.data();
      std::optional<RowsByFold> cut_again;
      if (!draw.folds.empty()) {
        shuffled.folds.indices = draw.folds.data();
        cut_again.emplace(shuffled);
      }
      try {
        score_folds(cut_again ? *cut_again : rows_, {shuffled, {options_}}, predicted.classes(),
                    predicted.decisions(), execution);
        return predicted.score(scoring_, draw.labels.data());
      } catch (const Diagnosis& error) {
        if (attempt + 1 == max_draws)
          fail(error.cause(),
               "{} shuffles of the labels in a row could not be fitted; in the last, {}", max_draws,
               Message::of(error));
      }
    }
  }

  const FoldSplit& split_;
  const RowsByFold& rows_;
  const Options& options_;
  Refits refits_;
  const Shuffler& shuffler_;
  Scoring scoring_;
};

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

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

PermutationTest permutation_test(const FoldSplit& split, const Options& options,
                                 std::size_t permutations, std::uint64_t seed,
                                 std::optional<RowIndices> groups, Scoring scoring,
                                 const Execution& execution) {
  check_validation(options);
  check_options(options, split.classes.count);
  require(permutations >= 1 && permutations <= max_permutations, Cause::option,
          "`n_permutations` must be an integer from 1 to {}, not {}", max_permutations,
          permutations);
  require(!split.weights && split.fold_totals.empty(), Cause::unsupported,
          "a permutation test needs all the rows at once, without weights");
  require(scoring != Scoring::roc_auc || split.classes.count == 2, Cause::option,
          R"(`scoring="roc_auc"` needs two classes, but there are {}; use "balanced_accuracy")",
          split.classes.count);
  const std::size_t count = split.rows.rows;
  if (groups) check_groups(*groups, split.folds.indices, count);
  // The priors of the sample would hide a rare class from a score that counts all classes alike.
  Options scored = options;
  if (scoring == Scoring::balanced_accuracy && has_density(options.kind) &&
      !options.decision.priors)
    scored.decision.uniform_priors = true;

  const RowsByFold rows(split);
  FoldPredictions predicted(split, scoring);
  const auto found =
      score_folds(rows, {split, {scored}}, predicted.classes(), predicted.decisions(), execution);
  PermutationTest test;
  test.warnings = validation_warnings(found[0], scored, WeightTotals::of(split));
  test.score = predicted.score(scoring, split.classes.indices);
  test.accuracy = predicted.score(Scoring::accuracy, split.classes.indices);

  const Shuffler shuffler(split, groups, seed, execution);
  check_movable(shuffler, count, groups.has_value(), test.warnings);
  test.null =
      NullDistribution(split, rows, scored, shuffler, scoring).scores(permutations, execution);
  // Equal scores may differ in their rounding.
  const auto as_good = std::count_if(test.null.begin(), test.null.end(),
                                     [&](double score) { return score >= test.score - 1e-13; });
  test.p_value = static_cast<double>(1 + as_good) / static_cast<double>(1 + permutations);
  return test;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
