#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <thread>

#include "check.hpp"
#include "sample.hpp"

using namespace sample;
using check::near;

TEST(every_entry_point_matches_the_formulas) {
  for (const std::size_t d : {1U, 3U, 8U, 13U, 25U, 51U}) {
    const Sample data(301, d, 2 + (d % 2));
    for (const Kind kind : gaussian_kinds) {
      const Model model = data.fit(textbook(kind));
      const std::size_t last = data.rows - 1;
      const std::vector<double> want = data.expected_posteriors(kind, last);
      const std::vector<double> all = data.scores(model);
      CHECK(near({&all[last * data.classes], all.data() + all.size()}, want));

      std::vector<double> one(data.classes);
      CHECK(model.score_one(data.row(last), Output::posterior, one.data()) == Status::ok &&
            near(one, want));
      std::vector<std::int32_t> chosen(data.rows);
      model.predict(data.table(), chosen.data());
      std::int32_t k = -1;
      CHECK(model.predict_one(data.row(last), &k) == Status::ok && k == chosen.back());
      CHECK(k == std::max_element(want.begin(), want.end()) - want.begin());
    }
  }
}

TEST(float_columns_give_the_same_bits_as_double_rows) {
  for (const std::size_t d : {2U, 11U, 270U}) {
    Sample data(3 * d + 50, d, 2);
    std::vector<float> columns(data.values.size());
    for (std::size_t c = 0; c < columns.size(); ++c) {
      data.values[c] = columns[((c % d) * data.rows) + (c / d)] =
          static_cast<float>(data.values[c]);
    }
    const auto column_bytes = static_cast<std::ptrdiff_t>(data.rows * sizeof(float));
    const Table table{columns.data(), data.rows,    d,
                      sizeof(float),  column_bytes, Precision::float32};
    Statistics statistics(d, 2, Scatter::per_class);
    statistics.update({table, class_indices(data.labels.data())});
    const Model model = solve(statistics, {Kind::qda}).model;
    std::vector<double> scores(data.rows);
    model.score(table, Output::decision, scores.data());
    CHECK(scores == data.scores(data.fit({Kind::qda}), Output::decision));

    const std::vector<float> row(data.row(0), data.row(1));
    std::vector<double> one(2);
    CHECK(model.score_one(row.data(), Output::posterior, one.data()) == Status::ok);
    CHECK(near(one[1], 1 / (1 + std::exp(-scores[0]))));
  }
}

TEST(the_thread_count_changes_no_bit) {
  const Sample data(140'000, 8, 3);
  for (const Kind kind : gaussian_kinds) {
    const Execution one{1, {}};
    const Execution five{5, {}};
    Batch batch = data.batch();
    std::atomic<bool> helped{false};
    batch.classes = [&, caller = std::this_thread::get_id()](std::size_t first, std::size_t count,
                                                             std::int32_t* out) {
      if (std::this_thread::get_id() != caller) helped = true;
      // On one core, the caller could otherwise finish before a helper starts.
      if (!helped) std::this_thread::sleep_for(std::chrono::milliseconds(20));
      std::copy_n(&data.labels[first], count, out);
    };
    const Statistics shared(batch, data.classes, scatter_for({kind}), five);
    CHECK(helped.load());
    CHECK(data.scores(data.fit({kind}, one), Output::posterior, one) ==
          data.scores(solve(shared, {kind}, five).model, Output::posterior, five));
  }
}

TEST(screening_in_single_precision_changes_no_class) {
  for (const Kind kind : {Kind::lda, Kind::qda}) {
    Sample data(12'003, 13, 35);
    // With two nearly equal columns, the single-precision first pass cannot decide many of the
    // rows.
    for (std::size_t i = 0; i < data.rows; ++i) data.values[i * 13] += 300 * data.row(i)[1];
    const Model model = data.fit({kind});
    const std::vector<double> scores = data.scores(model, Output::decision);
    std::vector<std::int32_t> chosen(data.rows);
    model.predict(data.table(), chosen.data(), {3, {}});
    const std::size_t screened = model.count_screened(data.table());
    CHECK(screened > 0 && screened < data.rows);
    for (std::size_t i = 0; i < data.rows; ++i) {
      const double* own = &scores[i * data.classes];
      CHECK(chosen[i] == std::max_element(own, own + data.classes) - own);
    }
  }
}

TEST(a_non_finite_row_gives_no_class) {
  Sample data(100, 9, 3);
  for (const Kind kind : gaussian_kinds) {
    const Model model = data.fit({kind});
    Sample spoiled = data;
    spoiled.values[(70 * 9) + 8] = std::numeric_limits<double>::infinity();
    std::int32_t k = -1;
    CHECK(model.predict_one(spoiled.row(70), &k) == Status::not_finite && k == -1);
    CHECK_THROWS(InputError, "row 70, column 8", spoiled.scores(model));
    const auto error = check::thrown<NotFiniteError>([&] { return spoiled.scores(model); });
    CHECK(error.cause() == Diagnosis::Cause::not_finite);
    CHECK(error.culprits().row() == 70U && error.culprits().column() == 8U);
  }
}

TEST(parameters_rebuild_the_same_model) {
  const Sample data(200, 10, 3);
  for (const Kind kind : gaussian_kinds) {
    const Model model = data.fit({kind});
    Parameters parameters = model.parameters();
    CHECK(data.scores(Model(parameters)) == data.scores(model));
    parameters.covariances[0][0] = -1;
    CHECK_THROWS(InputError, "positive definite", Model(parameters));
    parameters.means.pop_back();
    CHECK_THROWS(InputError, "mean for each", Model(parameters));
  }
}

TEST(fisher_and_lda_project_along_one_direction_when_pooled) {
  const Sample data(200, 4, 2);
  Options options{Kind::fisher};
  options.fisher_pooled = true;
  const Model fisher = data.fit(options);
  const std::vector<double> unit = Projection(fisher).directions();
  const std::vector<double> axis = Projection(data.fit({Kind::lda})).directions();
  for (std::size_t j = 1; j < 4; ++j) CHECK(near(unit[j] / unit[0], axis[j] / axis[0]));
  std::vector<double> out(2);
  CHECK(fisher.score_one(data.row(0), Output::posterior, out.data()) == Status::unsupported);
}

TEST(one_row_outputs_equal_the_batch_ones) {
  for (const std::size_t classes : {2U, 3U, 270U}) {
    const Sample data(classes * 30, 9, classes);
    for (const Kind kind : sample::gaussian_kinds) {
      const Model model = data.fit({kind});
      for (const Output output : {Output::decision, Output::posterior, Output::log_posterior,
                                  Output::distance, Output::log_density}) {
        std::vector<double> one(model.columns(output));
        std::vector<double> batch(one.size());
        model.score(row_major(data.row(7), 1, data.features), output, batch.data());
        CHECK(model.score_one(data.row(7), output, one.data()) == Status::ok && near(one, batch));
      }
    }
  }
}
