// Rows with NaN.

#include <algorithm>
#include <cmath>

#include "check.hpp"
#include "discriminant/discriminant.h"
#include "sample.hpp"

using namespace discriminant;
using sample::Sample;

namespace {

Options marginalizing(Kind kind) {
  Options options{kind};
  options.decision.marginalize = true;
  return options;
}

}  // namespace

TEST(an_incomplete_row_is_scored_by_its_marginal) {
  for (const std::size_t features : {7U, 150U}) {  // 150 is too many for scratch on the stack
    Sample data(4 * features, features, 2);
    std::vector<double> row(data.row(0), data.row(1));
    std::vector<std::size_t> seen;
    std::vector<double> values;
    for (std::size_t j = 0; j < features; ++j) {
      if (j % 3 != 1) {
        row[j] = NAN;
        continue;
      }
      seen.push_back(j);
      values.push_back(row[j]);
    }
    for (const Kind kind : sample::gaussian_kinds) {
      const Model model = data.fit(marginalizing(kind));
      for (const Output output : {Output::decision, Output::distance, Output::log_density}) {
        double own[2];
        double batch[2];
        double expected[2];
        CHECK(model.score_one(row.data(), output, own) == Status::ok);
        model.score(row_major(row.data(), 1, features), output, batch);
        CHECK(model.marginal(seen).score_one(values.data(), output, expected) == Status::ok);
        CHECK(check::near(own[0], expected[0]) && batch[0] == own[0]);
      }
    }
  }
}

TEST(a_c_learner_scores_incomplete_rows_but_does_not_learn_them) {
  const Sample data(60, 3, 2);
  const double row[] = {0.5, NAN, -1};
  discriminant_learner* learner = nullptr;
  CHECK(discriminant_learner_create(DISCRIMINANT_QDA, 3, 2, &learner) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_MARGINALIZE, 1) == DISCRIMINANT_OK);
  double own[2];
  double expected[2];
  for (std::size_t i = 0; i < data.rows; ++i) {
    CHECK(discriminant_learner_learn(learner, data.row(i), 3, data.labels[i]) == DISCRIMINANT_OK);
    if (i > 50) CHECK(discriminant_learner_posterior(learner, row, 3, own, 2) == DISCRIMINANT_OK);
  }
  CHECK(discriminant_learner_learn(learner, row, 3, 0) == DISCRIMINANT_NOT_FINITE);
  discriminant_learner_free(learner);
  CHECK(data.fit(marginalizing(Kind::qda)).score_one(row, Output::posterior, expected) ==
        Status::ok);
  CHECK(check::near(own[0], expected[0]));
}

TEST(a_robust_em_fit_has_the_same_bits_on_any_threads) {
  Sample data(2600, 9, 4);
  for (std::size_t c = 0; c < data.values.size(); c += 11) data.values[c] = NAN;
  data.values[(5 * 9) + 2] = 1e3;
  for (const Kind kind : {Kind::lda, Kind::qda, Kind::naive_qda}) {
    Options options = marginalizing(kind);
    options.robust = true;
    const Fit one = fit(data.batch(), 4, options, {1, {}});
    const Fit two = fit(data.batch(), 4, options, {2, {}});
    CHECK(one.statistics.means() == two.statistics.means() && one.outliers == two.outliers);
    CHECK(std::binary_search(one.outliers.begin(), one.outliers.end(), 5U) &&
          one.outliers.size() < 9);
  }
}
