#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>

#include "check.hpp"
#include "discriminant/discriminant.h"
#include "sample.hpp"

using namespace discriminant;
using check::near;
using sample::Sample;

namespace {

constexpr auto ok = DISCRIMINANT_OK;

bool failed_with(discriminant_status got, discriminant_status wanted, const char* words) {
  return got == wanted && std::string(discriminant_last_error()).find(words) != std::string::npos;
}

discriminant_model* c_model(const Model& model) {
  const std::string bytes = "." + to_bytes({model, std::nullopt, {model.parameters().kind}});
  discriminant_model* handle = nullptr;
  CHECK(discriminant_load_memory(&bytes[1], bytes.size() - 1, &handle) == ok);
  return handle;
}

}  // namespace

TEST(c_scores_as_cpp_does) {
  const Sample data(90, 5, 3);
  const Model model = data.fit({Kind::qda});
  discriminant_model* handle = c_model(model);
  CHECK(discriminant_features(handle) == 5 && discriminant_classes(handle) == 3);
  CHECK(discriminant_label(handle, 0) == nullptr);
  const std::vector<float> narrow(data.values.begin(), data.values.end());
  for (discriminant_output output = 0; output <= DISCRIMINANT_LOG_DENSITY; ++output) {
    const std::size_t width = discriminant_columns(handle, output);
    const std::vector<double> expected = data.scores(model, static_cast<Output>(output));
    std::vector<double> out(expected.size());
    CHECK(discriminant_score_batch(handle, data.row(0), 90, 5, output, out.data(), width, 0) == ok);
    CHECK(out == expected);
    std::fill(out.begin(), out.end(), NAN);
    CHECK(discriminant_score_batch_float(handle, narrow.data(), 90, 5, output, out.data(), width,
                                         2) == ok);
    CHECK(near(out, expected, 1e-5));
    std::fill_n(out.begin(), 2 * width, NAN);
    CHECK(discriminant_score(handle, data.row(1), 5, output, &out[width], width) == ok);
    CHECK(discriminant_score_float(handle, narrow.data(), 5, output, out.data(), width) == ok);
    CHECK(near(out, expected, 1e-5));
  }
  std::vector<std::int32_t> expected(90);
  std::vector<std::int32_t> chosen(90);
  model.predict(data.table(), expected.data());
  CHECK(discriminant_predict_batch(handle, data.row(0), 90, 5, chosen.data(), 1) == ok);
  CHECK(chosen == expected);
  chosen.assign(90, -1);
  CHECK(discriminant_predict_batch_float(handle, narrow.data(), 90, 5, chosen.data(), 1) == ok);
  CHECK(chosen == expected);
  chosen[0] = chosen[1] = -1;
  CHECK(discriminant_predict(handle, data.row(1), 5, &chosen[1]) == ok);
  CHECK(discriminant_predict_float(handle, narrow.data(), 5, chosen.data()) == ok);
  CHECK(chosen == expected);
  discriminant_free(handle);
}

TEST(c_gives_a_status_for_each_fault) {
  const Sample data(40, 2, 2);
  discriminant_model* model = c_model(data.fit({Kind::fisher}));
  const double bad[] = {1, 2, 3, NAN};
  double out[4];
  std::int32_t chosen[2] = {};
  CHECK(discriminant_predict(model, bad + 2, 2, chosen) == DISCRIMINANT_NOT_FINITE &&
        *chosen == -1);
  CHECK(discriminant_predict(model, bad, 3, chosen) == DISCRIMINANT_INVALID);
  CHECK(discriminant_predict(nullptr, bad, 2, chosen) == DISCRIMINANT_INVALID);
  CHECK(discriminant_score(model, bad, 2, DISCRIMINANT_DECISION, out, 2) == DISCRIMINANT_INVALID);
  CHECK(discriminant_score(model, bad, 2, 99, out, 0) == DISCRIMINANT_INVALID);
  CHECK(discriminant_score(model, bad, 2, DISCRIMINANT_POSTERIOR, out, 2) ==
        DISCRIMINANT_UNSUPPORTED);
  CHECK(failed_with(discriminant_predict_batch(model, bad, 2, 2, chosen, 0),
                    DISCRIMINANT_NOT_FINITE, "row 1, column 1"));
  discriminant_free(model);
  CHECK(failed_with(discriminant_load("no such.dsc", &model), DISCRIMINANT_IO_ERROR, "no such"));
  CHECK(model == nullptr);
  CHECK(failed_with(discriminant_load_memory("text", 4, &model), DISCRIMINANT_BAD_FILE,
                    "not a model"));
  CHECK(failed_with(discriminant_load(nullptr, &model), DISCRIMINANT_INVALID, "null"));

  discriminant_learner* learner = nullptr;
  CHECK(failed_with(discriminant_learner_create(9, 2, 2, &learner), DISCRIMINANT_INVALID, "kind"));
  CHECK(failed_with(discriminant_learner_create(DISCRIMINANT_QDA, 1U << 30U, 2, &learner),
                    DISCRIMINANT_INVALID, "limit"));
  CHECK(discriminant_learner_create(DISCRIMINANT_QDA, 2, 2, &learner) == ok);
  CHECK(failed_with(discriminant_learner_predict(learner, bad, 2, chosen), DISCRIMINANT_INVALID,
                    "at least 2"));
  CHECK(failed_with(discriminant_learner_set(learner, DISCRIMINANT_POOLING, 2),
                    DISCRIMINANT_INVALID, "pooling"));
  CHECK(discriminant_learner_learn(learner, bad + 2, 2, 0) == DISCRIMINANT_NOT_FINITE);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_REGULARIZE, 0) == ok);
  CHECK(discriminant_learner_update(learner, data.row(0), 3, 2, data.labels.data(), nullptr, 0) ==
        ok);
  CHECK(failed_with(discriminant_learner_solve(learner, &model), DISCRIMINANT_SINGULAR, "too few"));
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_REGULARIZE, 1) == ok);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_SHRINKAGE, 0) == ok);
  CHECK(discriminant_learner_solve(learner, &model) == ok);
  CHECK(std::string(discriminant_warnings(model)).find("Regularised") != std::string::npos);
  discriminant_free(model);
  discriminant_learner_free(learner);
}

TEST(c_regularises_few_rows_unless_asked_for_the_textbook) {
  const Sample data(17, 4, 2);
  discriminant_learner* learner = nullptr;
  CHECK(discriminant_learner_create(DISCRIMINANT_QDA, 4, 2, &learner) == ok);
  CHECK(discriminant_learner_update(learner, data.row(0), 17, 4, data.labels.data(), nullptr, 0) ==
        ok);
  const auto temperature_of = [&](const Options& expected) {
    discriminant_model* model = nullptr;
    CHECK(discriminant_learner_solve(learner, &model) == ok);
    double out[2];
    CHECK(discriminant_score(model, data.row(0), 4, DISCRIMINANT_POSTERIOR, out, 2) == ok);
    CHECK(check::near(out[0], data.scores(data.fit(expected))[0]));
    const double temperature = discriminant_temperature(model);
    discriminant_free(model);
    return temperature;
  };
  const double automatic = temperature_of({Kind::qda});
  CHECK(automatic > 1);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_SHRINKAGE, 0) == ok);
  CHECK(temperature_of(sample::textbook(Kind::qda)) == 1);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_SHRINKAGE, -1) == ok);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_TEMPERATURE, 3) == ok);
  Options tempered{Kind::qda};
  tempered.decision.temperature = 3;
  CHECK(temperature_of(tempered) == 3);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_TEMPERATURE, 0) == ok);
  CHECK(temperature_of({Kind::qda}) == automatic);
  discriminant_learner_free(learner);
}

TEST(c_learns_saves_and_resumes) {
  const Sample data(120, 4, 2);
  const std::string path = "resume-" + active_kernel() + ".dsc";
  const char* labels[] = {"rest", "grip"};
  const char* names[] = {"a", "b", "c", "d"};
  const std::vector<double> priors = {0.3, 0.7};
  discriminant_learner* learner = nullptr;
  discriminant_learner* other = nullptr;
  CHECK(discriminant_learner_create(DISCRIMINANT_LDA, 4, 2, &learner) == ok);
  CHECK(discriminant_learner_create(DISCRIMINANT_LDA, 4, 2, &other) == ok);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_DDOF, 1) == ok);
  CHECK(discriminant_learner_set_priors(learner, priors.data(), 2) == ok);
  CHECK(discriminant_learner_set_labels(learner, labels, 2) == ok);
  CHECK(discriminant_learner_set_feature_names(learner, names, 4) == ok);
  CHECK(discriminant_learner_update(other, data.row(0), 60, 4, data.labels.data(), nullptr, 0) ==
        ok);
  CHECK(discriminant_learner_set_labels(other, names, 2) == ok);
  CHECK(failed_with(discriminant_learner_merge(learner, other), DISCRIMINANT_INVALID, "labels"));
  CHECK(discriminant_learner_set_labels(other, labels, 2) == ok);
  CHECK(discriminant_learner_merge(learner, other) == ok);
  CHECK(discriminant_learner_save(learner, path.c_str()) == ok);
  discriminant_learner_free(other);
  discriminant_learner_free(learner);

  CHECK(discriminant_learner_load(path.c_str(), &learner) == ok);
  std::vector<double> out(2);
  for (std::size_t i = 60; i < data.rows; ++i) {
    CHECK(discriminant_learner_learn(learner, data.row(i), 4, data.labels[i]) == ok);
    CHECK(discriminant_learner_posterior(learner, data.row(0), 4, out.data(), 2) == ok);
  }
  const std::vector<double> expected = data.scores(data.fit({Kind::lda, {priors}, 1}));
  CHECK(near(out[1], expected[1]));
  discriminant_model* model = nullptr;
  CHECK(discriminant_learner_solve(learner, &model) == ok);
  discriminant_learner_free(learner);
  CHECK(discriminant_save(model, path.c_str()) == ok);
  CHECK(discriminant_label(model, 1) == std::string("grip") && !discriminant_label(model, -1));
  CHECK(discriminant_feature_name(model, 3) == std::string("d"));
  discriminant_free(model);
  CHECK(near(data.scores(*load(path).model), expected));
  CHECK(failed_with(discriminant_learner_load(path.c_str(), &learner), DISCRIMINANT_INVALID,
                    "without its statistics"));
  std::filesystem::remove(path);
}

TEST(c_refuses_absurd_counts_and_text_that_is_not_utf8) {
  const Sample data(20, 2, 2);
  discriminant_learner* learner = nullptr;
  CHECK(discriminant_learner_create(DISCRIMINANT_LDA, 2, 2, &learner) == ok);
  for (const std::size_t rows : {SIZE_MAX, SIZE_MAX / 2, SIZE_MAX / 16 + 2}) {
    CHECK(failed_with(
        discriminant_learner_update(learner, data.row(0), rows, 2, data.labels.data(), nullptr, 1),
        DISCRIMINANT_INVALID, "check the count"));
  }
  for (const char* bad :
       {"caf\xe9", "\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    const char* texts[] = {"a", bad};
    CHECK(failed_with(discriminant_learner_set_labels(learner, texts, 2), DISCRIMINANT_INVALID,
                      "class 1"));
    CHECK(failed_with(discriminant_learner_set_feature_names(learner, texts, 2),
                      DISCRIMINANT_INVALID, "column 1"));
    CHECK_THROWS(InputError, "UTF-8", to_bytes({data.fit({}), std::nullopt, {}, {"a", bad}}));
  }
  const char* good[] = {"caf\xc3\xa9", "\xe2\x82\xac \xf0\x9f\x91\x8d"};
  CHECK(discriminant_learner_set_labels(learner, good, 2) == ok);
  discriminant_learner_free(learner);
}
