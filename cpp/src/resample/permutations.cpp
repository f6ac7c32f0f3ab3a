// A closed form where it holds, and true refits for the other shuffles.

#include "resample/permutations.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <numeric>

#include "resample/held_out.hpp"
#include "resample/relabelled_lda.hpp"
#include "support/call_runner.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

struct ShuffleTally {
  std::atomic<std::size_t> right{0};
  std::atomic<std::size_t> folds{0};  // that have been counted
};

void tally_in_closed_form(const FoldedRows& rows, const Refits& refits, const Shuffler& shuffler,
                          std::vector<ShuffleTally>& tallies, const Execution& execution) {
  const std::size_t each =
      1 + ((std::size_t{1} << 20U) / (rows.table().rows * rows.table().columns));
  const std::size_t tasks = (tallies.size() + each - 1) / each;
  const auto visit = [&](std::size_t fold, std::size_t /*candidate*/, const Model& model,
                         const Execution& own) {
    const auto lda = RelabelledLda::of(rows, refits, fold, model, own);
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

// A shuffle that cannot be fitted is drawn again. The true labels can be fitted, so the test is
// still exact among the labellings that can.
std::size_t count_by_refitting(const FoldedRows& rows, Refits refits, const Shuffler& shuffler,
                               std::size_t number, std::int32_t rejected_as,
                               const Execution& execution) {
  constexpr std::uint64_t most_draws = 1000;
  std::vector<std::int32_t> labels;
  std::vector<std::int32_t> chosen(rows.table().rows);
  for (std::uint64_t draw = 0;; ++draw) {
    shuffler.shuffle(number + (draw << 32U), labels);
    refits.classes.indices = labels.data();
    try {
      score_held_out(rows, refits, chosen.data(), nullptr, execution);
      break;
    } catch (const Diagnosis& error) {
      if (draw + 1 == most_draws)
        fail(error.cause(), say<phrases::no_shuffle_fits>(most_draws, Message::of(error)));
    }
  }
  std::replace(chosen.begin(), chosen.end(), rejected, rejected_as);
  return std::inner_product(labels.begin(), labels.end(), chosen.begin(), std::size_t{0},
                            std::plus<>(), std::equal_to<>());
}

}  // namespace

std::vector<std::size_t> count_right_when_shuffled(const FoldedRows& rows, const Refits& refits,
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

}  // namespace discriminant::detail
