#include "check.hpp"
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

namespace {

std::vector<std::int32_t> seven_folds(const Sample& data) {
  std::vector<std::int32_t> folds(data.rows);
  for (std::size_t i = 0; i < data.rows; ++i) folds[i] = static_cast<std::int32_t>(i / 3 % 7);
  return folds;
}

FoldSplit split_of(const Sample& data, const std::vector<std::int32_t>& folds) {
  return {data.table(), {data.labels.data(), data.classes}, {folds.data(), 7}};
}

}  // namespace

TEST(cross_validation_equals_refitting) {
  Sample data(300, 5, 3);
  const std::vector<std::int32_t> folds = seven_folds(data);
  for (const bool dirty : {false, true}) {
    Options options;
    options.robust = options.decision.marginalize = dirty;
    for (std::size_t c = 0; dirty && c < data.values.size(); c += 23) data.values[c] = NAN;
    const Validation result = cross_validate(split_of(data, folds), options, {3, {}});
    CHECK(result.warnings.empty());

    // Every fold has the priors of all the rows.
    options.decision.priors = std::vector<double>(3);
    for (const std::int32_t k : data.labels)
      (*options.decision.priors)[static_cast<std::size_t>(k)] += 1.0 / 300;
    std::vector<double> refitted(data.rows * 3);
    double log_loss = 0;
    double right = 0;
    for (std::int32_t fold = 0; fold < 7; ++fold) {
      std::vector<double> weights;
      for (const std::int32_t own : folds) weights.push_back(own != fold ? 1 : 0);
      Batch others = data.batch();
      others.weights = row_major(weights.data(), data.rows, 1);
      const Model model = fit(others, data.classes, options).model;
      for (std::size_t i = 0; i < data.rows; ++i) {
        if (folds[i] != fold) continue;
        double* row = &refitted[3 * i];
        CHECK(model.score_one(data.row(i), Output::log_posterior, row) == Status::ok);
        log_loss -= row[data.labels[i]] / 300;
        right += std::max_element(row, row + 3) - row == data.labels[i] ? 1 : 0;
        CHECK(model.score_one(data.row(i), Output::decision, row) == Status::ok);
      }
    }
    CHECK(check::near(result.decisions, refitted));
    CHECK(check::near(result.log_loss, log_loss) && check::near(result.accuracy, right / 300));
  }
}

TEST(the_closed_form_of_a_permutation_test_equals_refitting) {
  const Sample data(300, 5, 3);
  const std::vector<std::int32_t> folds = seven_folds(data);
  Options shrunk;
  shrunk.shrinkage = 1e-300;  // too small to change a result, but forces refits
  for (const Scoring scoring : {Scoring::balanced_accuracy, Scoring::accuracy}) {
    const FoldSplit split = split_of(data, folds);
    const PermutationTest test = permutation_test(split, {}, 8, 1, {}, scoring, {3, {}});
    CHECK(test.null == permutation_test(split, shrunk, 8, 1, {}, scoring, {3, {}}).null);
    CHECK(test.null.size() == 8 && check::near(test.p_value, 1.0 / 9));
  }
}

TEST(the_best_grid_point_has_the_loss_of_its_own_validation) {
  const Sample data(150, 4, 3);
  const std::vector<std::int32_t> folds = seven_folds(data);
  Options shared;
  shared.decision.min_posterior = 0.9;
  const Tuning tuning = tune(split_of(data, folds), shared, {{0, 0.5, 1}, {0.01, 0.5}}, {3, {}});
  const GridCell& best = tuning.cells.at(tuning.best_cell.value_or(tuning.cells.size()));
  CHECK(tuning.best_loss == best.log_loss);
  for (const GridCell& cell : tuning.cells) CHECK(best.log_loss <= cell.log_loss);
  const Validation again = cross_validate(split_of(data, folds), tuning.best);
  CHECK(check::near(again.log_loss, best.log_loss) && check::near(again.accuracy, 1 - best.error));
}

TEST(folds_keep_groups_whole_and_classes_in_order) {
  const std::vector<std::int32_t> keys = {0, 0, 0, 0, 1, 1, 2, 2};
  const std::vector<std::int32_t> classes = {0, 0, 0, 0, 1, 1, 1, 1};
  using Indices = std::vector<std::int32_t>;
  CHECK(stratified_folds({keys.data(), 3}, 8, 2).indices == Indices{0, 0, 1, 1, 0, 1, 0, 1});
  CHECK(group_folds({keys.data(), 3}, {classes.data(), 2}, 8).indices == keys);
  CHECK(group_folds({keys.data(), 3}, {classes.data(), 2}, 8, 2).indices ==
        Indices{0, 0, 0, 0, 1, 1, 0, 0});
  CHECK(stratified_folds({keys.data(), 3}, 8, 2, {}, {Dealing::Order::in_turn}).indices ==
        Indices{0, 1, 0, 1, 0, 1, 0, 1});
}

TEST(a_column_is_sorted_if_chance_would_seldom_give_its_order) {
  // Chance makes 9 values monotonic once in 181,440 times, and 10 once in 1,814,400.
  SortCheck order(1);
  const std::int32_t label = 0;
  for (int rows = 1; rows <= 10; ++rows) {
    const double value = -rows;
    order.update(row_major(&value, 1, 1), {&label, 1});
    CHECK(order.sorted_column().has_value() == (rows == 10));
  }
  const double value = 0;
  order.update(row_major(&value, 1, 1), {&label, 1});
  CHECK(!order.is_open() && !order.sorted_column());
}

TEST(trials_with_different_options_equal_their_own_validations) {
  Sample data(300, 5, 3);
  data.values[17] = 1e3;
  const std::vector<std::int32_t> folds = seven_folds(data);
  const FoldSplit split = split_of(data, folds);
  Options robust;
  robust.robust = true;
  using Trials = std::vector<Trial>;
  const Trial plain{Options{Kind::lda}};
  const Trial naive{Options{Kind::naive_qda}};
  for (const Trials& trials :
       {Trials{plain, {robust}}, Trials{{robust}, plain}, Trials{naive, plain}}) {
    const std::vector<Losses> losses = losses_of(split, trials, 300);
    for (std::size_t i = 0; i < trials.size(); ++i)
      CHECK(check::near(losses[i].log_loss, cross_validate(split, trials[i].options).log_loss));
  }
  Options forgetting;
  forgetting.half_life = 10;
  CHECK_THROWS(InputError, "half_life", losses_of(split, Trials{{forgetting}}, 300));
}

TEST(a_scan_equals_a_validation_of_each_problem) {
  const Sample data(90, 35, 3);
  const std::vector<std::int32_t> folds = seven_folds(data);
  const FoldSplit split = split_of(data, folds);
  Options textbook;
  textbook.shrinkage = 0;
  for (const Options& options : {Options{}, textbook, Options{Kind::naive_lda}}) {
    Options refitted = options;
    refitted.decision.costs = {0, 1, 1, 1, 0, 1, 1, 1, 0};
    for (const std::size_t times : {std::size_t{1}, std::size_t{5}}) {
      const Problems problems = Problems::over_time(35 / times, times);
      const ScanOptions request{Scoring::accuracy, true, false, 9, 1};
      const Scan found = scan(split, problems, options, request, {3, {}});
      CHECK(found.null == scan(split, problems, refitted, request).null);
      for (std::size_t t = 0; t < times; ++t) {
        FoldSplit own = split;
        own.rows.data = data.row(0) + t;
        own.rows.columns /= times;
        own.rows.column_stride *= static_cast<std::ptrdiff_t>(times);
        CHECK(found.scores[t * (times + 1)] == cross_validate(own, options).accuracy);
      }
    }
  }
  CHECK_THROWS(InputError, "problem 0 has the column 35", scan(split, {{35}, {0, 1}}, {}));
  CHECK_THROWS(InputError, "starts", scan(split, {{0}, {0, 2}}, {}));
}

TEST(a_rate_of_rejection_becomes_a_held_out_distance) {
  const Sample data(200, 4, 2);
  const std::vector<std::int32_t> folds = seven_folds(data);
  const FoldSplit split = split_of(data, folds);
  Options options;
  options.decision.reject_rate = 0.1;
  CHECK_THROWS(InputError, "needs held-out rows", data.fit(options));
  const Validation found = cross_validate(split, with_distance_for_rate(split, options));
  CHECK(std::count(found.predictions.begin(), found.predictions.end(), rejected) == 20);
}

TEST(a_split_without_folds_is_refused) {
  const FoldSplit empty{{nullptr, 0, 3}, {nullptr, 2}, {nullptr, 0}};
  CHECK_THROWS(InputError, "no folds", cross_validate(empty, {}));
}
