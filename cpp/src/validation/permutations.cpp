// The permutation test: a closed form where it holds, and refits for the other shuffles.

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>

#include "support/call_runner.hpp"
#include "support/message.hpp"
#include "validation/out_of_fold.hpp"
#include "validation/relabelled_lda.hpp"
#include "validation/shuffle.hpp"

namespace discriminant::detail {
namespace {

struct ShuffleTally {
  std::atomic<std::size_t> right{0};
  std::atomic<std::size_t> folds{0};  // that have been counted
};

void tally_in_closed_form(const RowsByFold& rows, const Refits& refits, const Shuffler& shuffler,
                          std::vector<ShuffleTally>& tallies, const Execution& execution) {
  const std::size_t each =
      1 + ((std::size_t{1} << 20U) / (rows.table().rows * rows.table().columns));
  const std::size_t tasks = (tallies.size() + each - 1) / each;
  const auto visit = [&](std::size_t fold, std::size_t /*candidate*/, const Solution& solution,
                         const Execution& own) {
    const auto lda = RelabelledLda::of(rows, refits, fold, solution.model, own);
    if (!lda) return;
    TaskRunner runner(own);
    runner.run(tasks, runner.workers_for(tasks), [&](std::size_t /*worker*/, std::size_t task) {
      std::vector<std::int32_t> labels;
      for (std::size_t p = task * each; p < std::min(tallies.size(), (task + 1) * each); ++p) {
        shuffler.shuffle(p, labels);
        if (const auto right = lda->count_right(labels.data())) {
          tallies[p].right += *right;
          ++tallies[p].folds;
        }
      }
    });
  };
  for_each_fold_model(rows, refits, execution, visit);
}

std::size_t count_right(const std::vector<std::int32_t>& predictions, const std::int32_t* labels,
                        std::int32_t rejected_as) {
  std::size_t right = 0;
  for (std::size_t i = 0; i < predictions.size(); ++i)
    right += (predictions[i] == rejected ? rejected_as : predictions[i]) == labels[i] ? 1 : 0;
  return right;
}

// A shuffle that cannot be fitted is drawn again. The true labels can be fitted, so the test is
// still exact among the labellings that can.
std::size_t count_by_refitting(const RowsByFold& rows, Refits refits, const Shuffler& shuffler,
                               std::size_t number, std::int32_t rejected_as,
                               const Execution& execution) {
  constexpr std::uint64_t most_draws = 1000;
  std::vector<std::int32_t> labels;
  std::vector<std::int32_t> chosen(rows.table().rows);
  for (std::uint64_t draw = 0;; ++draw) {
    shuffler.shuffle(number + (draw << 32U), labels);
    refits.classes.indices = labels.data();
    try {
      score_folds(rows, refits, chosen.data(), nullptr, execution);
      break;
    } catch (const Diagnosis& error) {
      if (draw + 1 == most_draws)
        fail(error.cause(),
             format("{} shuffles of the labels in a row could not be fitted; in the last, {}",
                    most_draws, Message::of(error)));
    }
  }
  return count_right(chosen, labels.data(), rejected_as);
}

/// For each shuffle, how many rows its refits get right.
std::vector<std::size_t> count_right_when_shuffled(const RowsByFold& rows, const Refits& refits,
                                                   const Shuffler& shuffler, std::size_t count,
                                                   std::int32_t rejected_as,
                                                   const Execution& execution) {
  std::vector<ShuffleTally> tallies(count);
  if (RelabelledLda::pays(rows, refits))
    tally_in_closed_form(rows, refits, shuffler, tallies, execution);
  std::vector<std::size_t> right(count);
  std::vector<std::size_t> open;
  for (std::size_t p = 0; p < count; ++p) {
    right[p] = tallies[p].right;
    if (tallies[p].folds < rows.folds()) open.push_back(p);
  }
  CallRunner(execution).run(
      open.size(), 8 * statistics_bytes(rows, refits), [&](std::size_t i, const Execution& own) {
        right[open[i]] = count_by_refitting(rows, refits, shuffler, open[i], rejected_as, own);
      });
  return right;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

PermutationTest permutation_test(const FoldSplit& split, const Options& options,
                                 std::size_t permutations, std::uint64_t seed,
                                 std::optional<RowIndices> groups, const Execution& execution) {
  check_validation(options);
  check_options(options, split.classes.count);
  require(permutations >= 1 && permutations <= max_permutations, Cause::option,
          "`n_permutations` must be an integer from 1 to {}, not {}", max_permutations,
          permutations);
  require(!split.weights && split.fold_totals.empty(), Cause::unsupported,
          "a permutation test needs all the rows at once, without weights");
  const std::size_t count = split.rows.rows;
  if (groups) check_groups(*groups, split.folds.indices, count);
  const RowsByFold rows(split);
  const Refits refits(split, {options});
  std::vector<std::int32_t> predictions(count);
  const auto found = score_folds(rows, refits, predictions.data(), nullptr, execution);
  PermutationTest test;
  test.warnings = validation_warnings(found[0], options, WeightTotals::of(split));

  const Shuffler shuffler(split.classes.indices, groups.value_or(split.folds).indices, count, seed);
  const char* unit = groups ? "group" : "fold";
  const char* remedy = groups ? "test one row for each group, such as its mean, without groups"
                              : "use fewer folds, which each hold several classes";
  require(shuffler.movable_rows() > 0, Cause::folds,
          "each {} has one class, so no label can move within its {}; {}", unit, unit, remedy);
  if (2 * shuffler.movable_rows() < count) {
    test.warnings.push_back(warning_of(Warning::Cause::folds,
                                       "only {} of {} rows share their {} with another class, so "
                                       "shuffling changes little and the p-value is too high; {}",
                                       shuffler.movable_rows(), count, unit, remedy));
  }

  const auto share = [](std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const std::size_t observed = count_right(predictions, split.classes.indices, split.rejected_as);
  std::size_t as_good = 0;
  for (const std::size_t right : count_right_when_shuffled(rows, refits, shuffler, permutations,
                                                           split.rejected_as, execution)) {
    test.null.push_back(share(right, count));
    as_good += right >= observed ? 1 : 0;
  }
  test.accuracy = share(observed, count);
  test.p_value = share(1 + as_good, 1 + permutations);
  return test;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
