// Few rows and many features.

#include <cmath>
#include <set>

#include "check.hpp"
#include "discriminant/discriminant.h"
#include "sample.hpp"
#include "statistics/moments.hpp"

using namespace sample;

TEST(a_wide_model_scores_as_its_packed_parameters_do) {
  Sample data(21, 259, 3);
  for (std::size_t i = 0; i < data.rows; ++i)
    data.values[(i * 259) + 100] *= 1e3;  // solved densely
  for (const Kind kind : {Kind::lda, Kind::qda}) {
    Options options{kind};
    options.shrinkage = 0.01;
    options.diagonal_target = false;
    const Model model = data.fit(options);
    const std::vector<double> expected = data.scores(Model(model.parameters()), Output::distance);
    CHECK(check::near(data.scores(model, Output::distance), expected));
    std::vector<double> one(3);
    CHECK(model.score_one(data.row(0), Output::distance, one.data()) == Status::ok);
    CHECK(check::near(one, {expected.begin(), expected.begin() + 3}));

    ModelFile whole{model, Statistics(data.batch(), 3, Scatter::per_class), options};
    CHECK_THROWS(InputError, "reveal_rows", to_bytes(whole));
    whole.reveal_rows = true;
    const std::string bytes = to_bytes(whole);
    const ModelFile file = from_bytes(bytes.data(), bytes.size());
    CHECK(data.scores(*file.model, Output::distance) == data.scores(model, Output::distance));
    CHECK(file.metadata.empty() && file.model->shrinkages() == model.shrinkages());
    std::vector<double> posteriors(data.rows * 3);
    CHECK(leave_one_out(data.batch(), 3, options, posteriors.data()).empty());
    CHECK(check::near(posteriors[0] + posteriors[1] + posteriors[2], 1));
  }
}

TEST(a_learner_crosses_from_rows_to_scatters) {
  const Sample data(140, 257, 2);
  Options options{Kind::lda};
  options.auto_shrinkage = true;
  options.half_life = 10;
  Learner by_rows(257, 2, options);
  for (std::size_t i = 0; i < data.rows; ++i) {
    by_rows.learn_one(data.row(i), data.labels[i]);
    if (i != 120 && i != 139) continue;
    Learner at_once(257, 2, options);
    at_once.update(data.batch(0, i + 1));
    CHECK(check::near(data.scores(by_rows.solution().model, Output::decision),
                      data.scores(at_once.solution().model, Output::decision)));
  }
}

TEST(a_stream_of_chunks_seldom_moves_its_rows) {
  const Sample data(256, 600, 2);
  for (const std::optional<double> half_life : {std::optional<double>(), std::optional(50.0)}) {
    Options options{Kind::lda};
    options.half_life = half_life;
    Learner learner(600, 2, options);
    std::vector<Statistics> snapshots;  // kept alive so that their addresses are not reused
    std::set<const double*> addresses;
    for (std::size_t first = 0; first < data.rows; first += 4) {
      learner.update(data.batch(first, first + 4));
      addresses.insert(snapshots.emplace_back(learner.statistics()).moments().residuals[0].row(0));
    }
    CHECK(addresses.size() <= 8);
  }
}

TEST(c_fits_past_the_limit_of_a_full_covariance) {
  constexpr std::size_t d = max_full_features + 1;
  const Sample data(7, d, 2);
  discriminant_learner* learner = nullptr;
  discriminant_model* model = nullptr;
  CHECK(discriminant_learner_create(DISCRIMINANT_LDA, d, 3, &learner) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_SHRINKAGE, 0.25) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_DIAGONAL_TARGET, 1) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_UNIFORM_PRIORS, 1) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_TEMPERATURE, -1) == DISCRIMINANT_INVALID);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_TEMPERATURE, 4) == DISCRIMINANT_OK);
  const double priors[] = {0.2, 0.3, 0.5};
  CHECK(discriminant_learner_set_priors(learner, priors, 3) == DISCRIMINANT_INVALID);
  CHECK(discriminant_learner_update(learner, data.row(0), 7, d, data.labels.data(), nullptr, 0) ==
        DISCRIMINANT_OK);
  CHECK(discriminant_learner_solve(learner, &model) == DISCRIMINANT_OK);
  CHECK(discriminant_shrinkage(model, 1) == 0.25);
  CHECK(std::isnan(discriminant_shrinkage(model, 2)) &&
        std::isnan(discriminant_shrinkage(model, -1)));

  Options options{Kind::lda, {std::vector{0.5, 0.5}}};
  options.shrinkage = 0.25;
  options.diagonal_target = true;
  const Model expected = data.fit(options);
  double scores[3];
  CHECK(discriminant_score(model, data.row(0), d, DISCRIMINANT_DECISION, scores, 3) ==
        DISCRIMINANT_OK);
  CHECK(check::near(4 * (scores[1] - scores[0]), data.scores(expected, Output::decision)[0]));
  CHECK(expected.parameters().covariances.empty());
  discriminant_free(model);
  discriminant_learner_free(learner);
}
