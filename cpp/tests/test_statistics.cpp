#include <limits>

#include "check.hpp"
#include "sample.hpp"

using namespace sample;
using check::near;

TEST(merged_parts_equal_the_whole) {
  Sample data(900, 7, 3);
  for (double& cell : data.values) cell += 1e9;
  for (const Kind kind : gaussian_kinds) {
    Statistics early(7, 3, scatter_for({kind}));
    Statistics late = early;
    early.update(data.batch(0, 1));
    early.update(data.batch(1, 700));
    late.update(data.batch(700, 900));
    late.merge(early);
    CHECK(near(data.scores(solve(late, {kind}).model), data.scores(data.fit({kind}))));
  }
}

TEST(weights_count_as_repeats) {
  const Sample data(120, 5, 2);
  std::vector<double> weights(120, 1.0);
  std::fill_n(weights.begin(), 50, 2.0);
  Batch batch = data.batch();
  batch.weights = row_major(weights.data(), 120, 1);
  Statistics weighted(5, 2, Scatter::per_class);
  Statistics repeated = weighted;
  weighted.update(batch);
  repeated.update(data.batch());
  repeated.update(data.batch(0, 50));
  CHECK(weighted.weights() == repeated.weights());
  CHECK(near(data.scores(solve(weighted, {Kind::qda}).model),
             data.scores(solve(repeated, {Kind::qda}).model)));
}

TEST(a_refused_batch_changes_nothing) {
  Sample data(100, 4, 2);
  Statistics statistics(4, 2, Scatter::pooled);
  statistics.update(data.batch());
  const std::string before = to_bytes({std::nullopt, statistics});
  data.values[(90 * 4) + 1] = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS(InputError, "row 90, column 1", statistics.update(data.batch()));
  data.labels[5] = 2;
  CHECK_THROWS(InputError, "row 5", statistics.update(data.batch()));
  CHECK(to_bytes({std::nullopt, statistics}) == before);
  CHECK_THROWS(InputError, "pooled", solve(statistics, {Kind::qda}));
}

TEST(sizes_past_a_limit_are_refused) {
  CHECK_THROWS(InputError, "limit", Statistics(SIZE_MAX, SIZE_MAX, Scatter::diagonal));
  CHECK_THROWS(InputError, "GiB", check_limits(max_full_features, 3, Scatter::per_class, 20'000));
}

TEST(an_interrupt_stops_all_threads) {
  const std::vector<double> row(500, 1.0);
  const Table endless{row.data(), std::size_t{1} << 31U, 500, 0, 8, Precision::float64};
  const auto all_zero = [](std::size_t, std::size_t count, std::int32_t* out) {
    std::fill_n(out, count, 0);
  };
  Statistics statistics(500, 2, Scatter::pooled);
  CHECK_THROWS(Interrupted, "", statistics.update({endless, all_zero}, {3, [] { return true; }}));
  CHECK(statistics.weights()[0] == 0);
}

TEST(every_way_of_sharing_a_batch_gives_the_same_bits) {
  for (const Sample& data : {Sample(40'000, 7, 3), Sample(700, 430, 3)}) {
    const auto gathered = [&](std::size_t threads) {
      Statistics statistics(data.features, 3, Scatter::per_class);
      statistics.update(data.batch(), {threads, nullptr});
      return to_bytes({std::nullopt, statistics});
    };
    CHECK(gathered(1) == gathered(12));
  }
}

TEST(labels_are_indexed_by_their_bytes) {
  const std::string text = "catdogcatantdog";
  LabelIndex index({text.data(), 5, 3, 3});
  CHECK(index.first_rows() == std::vector<std::size_t>{0, 1, 3});
  index.assign({1, 2, 0});
  std::vector<std::int32_t> classes(4);
  index.read(1, 4, classes.data());
  CHECK(classes == std::vector<std::int32_t>{2, 1, 0, 2});

  LabelIndex copy = index;
  copy.assign({0, 1, 2});
  copy.read(0, 2, classes.data());
  index.read(0, 2, &classes[2]);
  CHECK(classes == std::vector<std::int32_t>{0, 1, 1, 2});
}

TEST(forgetting_by_class_checks_the_parts_that_it_merges) {
  const Sample data(60, 3, 3);
  Options options;
  options.half_life = 10;
  options.class_forgetting = true;
  CHECK_THROWS(InputError, "class index", elapsed_in(data.batch(), 2, options));
  Statistics own(data.batch(), 3, Scatter::per_class);
  CHECK_THROWS(InputError, "each class", merge_earlier(own, Statistics(own), {60}, options));
}
