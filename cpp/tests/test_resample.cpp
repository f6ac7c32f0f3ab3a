#include "check.hpp"
#include "resample/held_out.hpp"
#include "resample/losses.hpp"
#include "resample/permutations.hpp"
#include "sample.hpp"

using namespace sample;

TEST(leave_one_out_equals_refitting) {
  const Sample data(60, 3, 2);
  for (const Kind kind : gaussian_kinds) {
    const Options options{kind, {std::vector{0.3, 0.7}}};
    std::vector<double> all(data.rows * data.classes);
    CHECK(leave_one_out(data.batch(), data.classes, options, all.data()).empty());
    std::vector<double> refitted(all.size());
    for (std::size_t i = 0; i < data.rows; ++i) {
      std::vector<double> weights(data.rows, 1.0);
      weights[i] = 0;
      Batch others = data.batch();
      others.weights = row_major(weights.data(), data.rows, 1);
      const Model model = solve({others, data.classes, scatter_for(options)}, options).model;
      CHECK(model.score_one(data.row(i), Output::posterior, &refitted[2 * i]) == Status::ok);
    }
    CHECK(check::near(all, refitted));
  }
}

#ifdef DISCRIMINANT_STATIC  // the shared library leaves the folds out
TEST(folds_side_by_side_equal_refitting) {
  const Sample data(300, 5, 3);
  std::vector<std::int32_t> folds(data.rows);
  for (std::size_t i = 0; i < data.rows; ++i) folds[i] = static_cast<std::int32_t>(i / 3 % 7);
  const detail::FoldedRows rows(data.table(), std::nullopt, {}, folds.data(), 7);
  const detail::Refits refits{{data.labels.data(), data.classes}, Scatter::pooled, {Options{}}};
  const Execution threads{3, {}};
  std::vector<std::int32_t> chosen(data.rows);
  std::vector<double> scores(data.rows * data.classes);
  CHECK(
      detail::score_held_out(rows, refits, chosen.data(), scores.data(), threads).warnings.empty());
  const detail::Decisions decisions{scores.data(), data.rows, data.classes};
  std::vector<double> posteriors(scores.size());
  detail::normalize_decisions(decisions, detail::Normalized::posterior, posteriors.data(), threads);

  std::vector<double> refitted(scores.size());
  double log_loss = 0;
  for (std::int32_t fold = 0; fold < 7; ++fold) {
    std::vector<double> weights;
    for (const std::int32_t own : folds) weights.push_back(own != fold ? 1 : 0);
    Batch others = data.batch();
    others.weights = row_major(weights.data(), data.rows, 1);
    const Model model = solve({others, data.classes, Scatter::pooled}, {}).model;
    for (std::size_t i = 0; i < data.rows; ++i) {
      if (folds[i] != fold) continue;
      CHECK(model.score_one(data.row(i), Output::posterior, &refitted[3 * i]) == Status::ok);
      log_loss -= std::log(refitted[(3 * i) + static_cast<std::size_t>(data.labels[i])]);
    }
  }
  CHECK(check::near(posteriors, refitted));
  const detail::Verdicts verdicts{decisions, chosen.data(), data.labels.data(), std::nullopt};
  CHECK(std::abs(detail::losses_of(verdicts, 1, threads).log_loss - log_loss) < 1e-9);

  detail::Refits shrunk = refits;
  shrunk.candidates[0].shrinkage = 1e-300;  // changes no bit, but has no closed form
  const detail::Shuffler shuffler(data.labels.data(), folds.data(), data.rows, 1);
  CHECK(detail::count_right_when_shuffled(rows, refits, shuffler, 8, -1, threads) ==
        detail::count_right_when_shuffled(rows, shrunk, shuffler, 8, -1, threads));
}
#endif
