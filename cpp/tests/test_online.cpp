#include <cmath>

#include "check.hpp"
#include "sample.hpp"

using namespace discriminant;
using check::near;
using sample::Sample;

namespace {

std::vector<double> posteriors(Learner& learner, const Sample& data, std::size_t rows) {
  std::vector<double> out(rows * data.classes);
  for (std::size_t i = 0; i < rows; ++i) {
    CHECK(learner.posterior_one(data.row(i), &out[i * data.classes]) == Status::ok);
  }
  return out;
}

}  // namespace

TEST(a_million_steps_equal_the_weighted_batch_fit) {
  Sample data(check::is_slow() ? 20'000 : 1'000'000, 4, 3);
  for (std::size_t i = 0; i < data.rows; ++i) {  // an offset, and a condition number near 1e7
    double* x = &data.values[i * data.features];
    x[3] = x[0] + (1e-3 * x[3]) + 1e6;
  }
  for (const Kind kind : {Kind::lda, Kind::qda}) {
    for (const double half_life : {300.0, HUGE_VAL}) {
      Options options{kind};
      options.half_life = half_life;
      Learner learner(data.features, data.classes, options);
      learner.update(data.batch(0, 100));
      std::size_t solves = 0;
      std::vector<double> weights;
      for (std::size_t i = 0; i < data.rows; ++i) {
        weights.push_back(std::exp2(-static_cast<double>(data.rows - 1 - i) / half_life));
        if (i < 100) continue;
        learner.learn_one(data.row(i), data.labels[i]);
        if (!learner.must_solve()) continue;
        learner.solution();
        ++solves;
      }
      CHECK(solves < 300);
      Batch batch = data.batch();
      batch.weights = row_major(weights.data(), data.rows, 1);
      const Model model = solve({batch, data.classes, scatter_for(options)}, {kind}).model;
      std::vector<double> expected(200 * data.classes);
      model.score(row_major(data.row(0), 200, 4), Output::posterior, expected.data());
      CHECK(near(posteriors(learner, data, 200), expected, 1e-7));
    }
  }
}

TEST(rows_and_batches_mix) {
  const Sample data(300, 19, 3);
  for (const Kind kind : sample::gaussian_kinds) {
    Learner learner(data.features, data.classes, {kind});
    learner.update(data.batch(0, 150));
    for (std::size_t i = 150; i < data.rows; ++i) {
      if (i % 40 == 0) {
        learner.update(data.batch(i, i + 1));
      } else {
        learner.learn_one(data.row(i), data.labels[i]);
      }
      static_cast<void>(posteriors(learner, data, 1));
    }
    CHECK(near(posteriors(learner, data, data.rows), data.scores(data.fit({kind}))));
    CHECK_THROWS(InputError, "class index 3", learner.learn_one(data.row(0), 3));
  }
}

TEST(a_learner_with_one_class_predicts_it) {
  const Sample data(2, 3, 2);
  Learner learner(3, 3, {Kind::qda});
  learner.learn_one(data.row(0), 2);
  std::int32_t chosen = -1;
  CHECK(learner.predict_one(data.row(1), &chosen) == Status::ok && chosen == 2);
  std::vector<double> out(3);
  CHECK(learner.posterior_one(data.row(1), out.data()) == Status::ok);
  CHECK(out == std::vector<double>({0, 0, 1}));
  CHECK_THROWS(InputError, "at least 2", learner.solution());
}

TEST(a_channel_stuck_at_its_rail_needs_few_solves) {
  Sample data(check::is_slow() ? 3000 : 20'000, 4, 2);
  for (std::size_t i = 100; i < data.rows; ++i) data.values[(i * 4) + 2] = 1023;
  for (Options options :
       {Options{Kind::lda}, {Kind::naive_qda}, {Kind::qda, {}, 0, 0.5, 0, true}}) {
    options.half_life = 20;
    Learner learner(4, 2, options);
    learner.update(data.batch(0, 100));
    for (std::size_t i = 100; i < data.rows; ++i) {
      learner.learn_one(data.row(i), data.labels[i]);
      CHECK(i < 2500 || !learner.must_solve());
      const std::vector<double> followed = posteriors(learner, data, 1);
      if (i != 2600 && i + 1 != data.rows) continue;
      CHECK(learner.solution().model.parameters().dropped == std::vector<std::size_t>{2});
      CHECK(near(followed, posteriors(learner, data, 1)));
    }
  }
}
