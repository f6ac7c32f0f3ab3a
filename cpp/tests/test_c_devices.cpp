// The C calls that embedded programs need besides fitting and scoring.

#include <cmath>
#include <memory>
#include <string>

#include "check.hpp"
#include "sample.hpp"

using namespace discriminant;
using check::near;
using sample::Sample;

namespace {

using ModelHandle = std::unique_ptr<discriminant_model, void (*)(discriminant_model*)>;
using LearnerHandle = std::unique_ptr<discriminant_learner, void (*)(discriminant_learner*)>;

template <class Call, class... Arguments>
ModelHandle made_by(Call call, Arguments... arguments) {
  discriminant_model* model = nullptr;
  CHECK(call(arguments..., &model) == DISCRIMINANT_OK);
  return {model, discriminant_free};
}

template <class Call, class Handle>
std::string saved_by(Call call, Handle handle) {
  std::size_t size = 0;
  CHECK(call(handle, nullptr, 0, &size) == DISCRIMINANT_OK);
  std::string bytes(size, 'x');
  CHECK(call(handle, bytes.data(), size - 1, &size) == DISCRIMINANT_INVALID && bytes[0] == 'x');
  CHECK(call(handle, bytes.data(), bytes.size(), &size) == DISCRIMINANT_OK && size == bytes.size());
  return bytes;
}

ModelFile file_of(const ModelHandle& model) {
  const std::string bytes = saved_by(discriminant_save_memory, model.get());
  return from_bytes(bytes.data(), bytes.size());
}

ModelHandle handle_of(const ModelFile& file) {
  const std::string bytes = to_bytes(file);
  return made_by(discriminant_load_memory, bytes.data(), bytes.size());
}

std::vector<double> means_of(const ModelHandle& model) {
  std::vector<double> means(discriminant_classes(model.get()) * discriminant_features(model.get()));
  CHECK(discriminant_means(model.get(), means.data(), means.size()) == DISCRIMINANT_OK);
  return means;
}

bool last_error_has(const char* words) {
  return std::string(discriminant_last_error()).find(words) != std::string::npos;
}

}  // namespace

TEST(integer_tables_give_the_results_of_doubles) {
  constexpr std::size_t rows = 200;
  constexpr std::size_t features = 11;
  std::vector<std::uint8_t> bytes;
  std::vector<std::int32_t> classes;
  for (std::size_t i = 0; i < rows * features; ++i)
    bytes.push_back(
        static_cast<std::uint8_t>((i * i * 7919 % 1009 % 200) + (i / features % 2 * 30)));
  for (std::size_t i = 0; i < rows; ++i) classes.push_back(static_cast<std::int32_t>(i % 2));
  const std::vector<std::int16_t> words(bytes.begin(), bytes.end());
  const std::vector<double> reals(bytes.begin(), bytes.end());
  CHECK(row_major(bytes.data(), 1, 1).precision == Precision::uint8);
  CHECK(row_major(words.data(), 1, 1).precision == Precision::int16);
  CHECK(row_major(classes.data(), 1, 1).precision == Precision::int32);

  std::vector<std::vector<double>> scores;
  for (discriminant_table table :
       {discriminant_table{reals.data(), rows, features, 8 * features, 8, DISCRIMINANT_FLOAT64},
        discriminant_table{bytes.data(), rows, features, features, 1, DISCRIMINANT_UINT8},
        discriminant_table{words.data(), rows, features, 2 * features, 2, DISCRIMINANT_INT16}}) {
    discriminant_learner* made = nullptr;
    CHECK(discriminant_learner_create(DISCRIMINANT_LDA, features, 2, &made) == DISCRIMINANT_OK);
    const LearnerHandle learner(made, discriminant_learner_free);
    CHECK(discriminant_learner_update_table(made, &table, classes.data(), nullptr, 1) ==
          DISCRIMINANT_OK);
    const ModelHandle model = made_by(discriminant_learner_solve, made);
    std::vector<double>& own = scores.emplace_back(rows);
    CHECK(discriminant_score_table(model.get(), &table, DISCRIMINANT_DECISION, own.data(), 1, 1) ==
          DISCRIMINANT_OK);
    CHECK(near(own, scores[0]));
    std::vector<std::int32_t> chosen(rows);
    CHECK(discriminant_predict_table(model.get(), &table, chosen.data(), 1) == DISCRIMINANT_OK);
    for (std::size_t i = 0; i < rows; ++i) CHECK(chosen[i] == (own[i] > 0 ? 1 : 0));
    std::vector<double> row(table.features);
    CHECK(discriminant_read_row(&table, rows, row.data(), row.size()) == DISCRIMINANT_INVALID);
    CHECK(discriminant_read_row(&table, 5, row.data(), row.size()) == DISCRIMINANT_OK);
    double score = 0;
    CHECK(discriminant_score(model.get(), row.data(), row.size(), DISCRIMINANT_DECISION, &score,
                             1) == DISCRIMINANT_OK);
    CHECK(std::abs(score - scores[0][5]) < 1e-9);
    table.type = 12;
    CHECK(discriminant_predict_table(model.get(), &table, chosen.data(), 1) ==
          DISCRIMINANT_INVALID);
  }
}

TEST(a_model_of_few_rows_is_saved_whole_only_with_consent) {
  const Sample data(9, 40, 3);
  for (const Kind kind : {Kind::lda, Kind::qda}) {
    ModelFile file{data.fit({kind}), std::nullopt, {kind}};
    file.reveal_rows = true;
    const ModelHandle model = handle_of(file);
    CHECK(file_of(made_by(discriminant_with_reveal_rows, model.get())).model->reveals_rows());
    if (kind == Kind::qda) {
      std::size_t size = 0;
      CHECK(discriminant_save_memory(model.get(), nullptr, 0, &size) != DISCRIMINANT_OK);
      continue;
    }
    const Model small = *file_of(model).model;
    CHECK(!small.has_distributions() && !small.reveals_rows());
    CHECK(data.scores(small, Output::posterior) == data.scores(*file.model, Output::posterior));
    std::vector<double> out(3);
    CHECK(small.score_one(data.row(0), Output::distance, out.data()) == Status::unsupported);
    CHECK_THROWS(InputError, "reveal_rows", small.parameters());
  }
}

TEST(c_makes_a_model_of_parameters_and_reads_them_back) {
  const std::vector<double> means = {0, 0, 2, 4};
  double covariance[] = {1, 0, 0, 4};
  const double priors[] = {0.2, 0.8};
  const char* labels[] = {"rest", "grip"};
  const auto model = made_by(discriminant_from_parameters, DISCRIMINANT_LDA, 2U, 2U, means.data(),
                             covariance, priors, labels);
  std::vector<double> out(2);
  double intercept = 0;
  CHECK(means_of(model) == means);
  CHECK(discriminant_priors(model.get(), out.data(), 2) == DISCRIMINANT_OK &&
        near(out, {0.2, 0.8}));
  CHECK(discriminant_coefficients(model.get(), out.data(), 2, &intercept, 1) == DISCRIMINANT_OK);
  CHECK(near(out, {2, 1}) && near(intercept, std::log(4.0) - 4));
  CHECK(discriminant_means(model.get(), out.data(), 2) == DISCRIMINANT_INVALID);

  const auto wary =
      handle_of(file_of(made_by(discriminant_with_reject, model.get(), "none", 0, 9)));
  const double far[] = {9, 9};
  std::int32_t k = 0;
  CHECK(discriminant_predict(wary.get(), far, 2, &k) == DISCRIMINANT_OK &&
        k == DISCRIMINANT_REJECTED);
  CHECK(std::string(discriminant_label(wary.get(), k)) == "none");
  CHECK(discriminant_predict_batch(wary.get(), far, 1, 2, &k, 1) == DISCRIMINANT_OK && k == -2);
  const auto plain = made_by(discriminant_with_reject, wary.get(), nullptr, 0, 0);
  CHECK(saved_by(discriminant_save_memory, plain.get()) ==
        saved_by(discriminant_save_memory, model.get()));

  discriminant_model* refused = nullptr;
  covariance[1] = covariance[2] = 3;
  CHECK(discriminant_from_parameters(DISCRIMINANT_LDA, 2, 2, means.data(), covariance, nullptr,
                                     nullptr, &refused) == DISCRIMINANT_INVALID);
  CHECK(refused == nullptr && last_error_has("not positive definite"));
  CHECK(discriminant_from_parameters(DISCRIMINANT_QDA, 1U << 20U, 2, means.data(), covariance,
                                     nullptr, nullptr, &refused) == DISCRIMINANT_INVALID);
}

TEST(a_c_learner_forgets_drops_features_adapts_and_goes_on) {
  const Sample data(300, 3, 2);
  const auto rows = [&](std::size_t first, std::size_t count, std::size_t features) {
    return discriminant_table{data.row(first), count, features, 24, 8, DISCRIMINANT_FLOAT64};
  };
  const auto learner_of = [&](const discriminant_table& table) {
    discriminant_learner* made = nullptr;
    CHECK(discriminant_learner_create(DISCRIMINANT_QDA, table.features, 2, &made) ==
          DISCRIMINANT_OK);
    CHECK(discriminant_learner_update_table(made, &table, data.labels.data(), nullptr, 1) ==
          DISCRIMINANT_OK);
    return LearnerHandle(made, discriminant_learner_free);
  };
  const auto means = [](const LearnerHandle& own) {
    return means_of(made_by(discriminant_learner_solve, own.get()));
  };
  const LearnerHandle learner = learner_of(rows(0, 300, 3));
  const discriminant_table last = rows(200, 100, 3);
  const std::vector<double> too_heavy(100, 9);
  CHECK(discriminant_learner_forget(learner.get(), &last, &data.labels[200], too_heavy.data(), 1) ==
        DISCRIMINANT_INVALID);
  CHECK(discriminant_learner_forget(learner.get(), &last, &data.labels[200], nullptr, 1) ==
        DISCRIMINANT_OK);
  const std::vector<std::size_t> kept = {0, 1};
  CHECK(discriminant_learner_marginal(learner.get(), kept.data(), 2) == DISCRIMINANT_OK);
  CHECK(near(means(learner), means(learner_of(rows(0, 200, 2)))));

  const discriminant_table first = rows(0, 50, 2);
  CHECK(discriminant_learner_adapt(learner.get(), &first, nullptr, -1, -1, 1) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_adapt(learner.get(), &first, data.labels.data(), 0, -1, 1) ==
        DISCRIMINANT_OK);
  CHECK(near(means(learner), means(learner_of(first))));
  CHECK(discriminant_learner_learn(learner.get(), data.row(0), 2, 0) == DISCRIMINANT_OK);
}

TEST(c_takes_marginals_and_adapts) {
  const Sample data(300, 3, 3);
  const Sample later(200, 3, 3);
  const Options options{Kind::qda, {}, 1, 0.5};
  const Model fitted = data.fit(options);
  const auto model = handle_of({fitted,
                                std::nullopt,
                                options,
                                {"0", "1", "2"},
                                {"a", "b", "c"},
                                R"({"label_type": "int64", "axes": 2})"});

  const std::size_t kept[] = {2, 0, 0};
  const ModelFile narrow = file_of(made_by(discriminant_marginal, model.get(), kept, 2U));
  const std::vector<double>& whole = fitted.parameters().covariances[1];
  CHECK(narrow.model->parameters().covariances[1] == std::vector({whole[5], whole[2], whole[0]}));
  CHECK(narrow.feature_names == std::vector<std::string>({"c", "a"}) &&
        narrow.metadata == R"({"label_type": "int64"})");
  discriminant_model* refused = nullptr;
  CHECK(discriminant_marginal(model.get(), kept, 3, &refused) == DISCRIMINANT_INVALID &&
        last_error_has("column 0 is listed twice"));

  const auto moved = made_by(discriminant_adapt, model.get(), later.row(0), 200U, 3U,
                             later.labels.data(), 0, 0, 1U);
  CHECK(near(later.scores(*file_of(moved).model, Output::distance),
             later.scores(later.fit(options), Output::distance)));
  std::vector<float> shifted;
  for (const double cell : data.values) shifted.push_back(static_cast<float>(cell + 2));
  const std::vector<double> expected =
      recentre(fitted, row_major(shifted.data(), 300, 3), 0.5).parameters().means;
  CHECK(std::abs(expected[0] - means_of(model)[0] - 1) < 0.1);
  CHECK(near(means_of(made_by(discriminant_adapt_float, model.get(), shifted.data(), 300U, 3U,
                              nullptr, 0.5, 1, 1U)),
             expected, 1e-6));
  CHECK(discriminant_adapt(model.get(), later.row(0), 200, 3, nullptr, 0, 0.5, 1, &refused) ==
        DISCRIMINANT_INVALID);
}

TEST(a_c_learner_forgets_by_class_rejects_and_gains_a_class) {
  const Sample data(300, 3, 3);
  discriminant_learner* learner = nullptr;
  CHECK(discriminant_learner_create(DISCRIMINANT_LDA, 3, 2, &learner) == DISCRIMINANT_OK);
  const LearnerHandle owner(learner, discriminant_learner_free);
  const char* labels[] = {"a", "b"};
  CHECK(discriminant_learner_set_labels(learner, labels, 2) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_CLASS_FORGETTING, 1) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set(learner, DISCRIMINANT_HALF_LIFE, 40) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_set_reject(learner, "none", 0, 30) == DISCRIMINANT_OK);
  CHECK(discriminant_learner_update(learner, data.row(0), 2, 3, data.labels.data(), nullptr, 1) ==
        DISCRIMINANT_OK);
  std::int32_t k = 0;
  for (const char* bad : {"a", "\xff", static_cast<const char*>(nullptr)}) {
    CHECK(discriminant_learner_add_class(learner, bad, &k) == DISCRIMINANT_INVALID);
  }
  CHECK(discriminant_learner_add_class(learner, "c", &k) == DISCRIMINANT_OK && k == 2);
  CHECK(discriminant_learner_classes(learner) == 3 && discriminant_learner_features(learner) == 3);
  CHECK(discriminant_learner_update(learner, data.row(2), 198, 3, &data.labels[2], nullptr, 1) ==
        DISCRIMINANT_OK);
  const double far[] = {99, 0, 0};
  for (std::size_t i = 200; i < 300; ++i) {
    CHECK(discriminant_learner_learn(learner, data.row(i), 3, data.labels[i]) == DISCRIMINANT_OK);
    CHECK(discriminant_learner_must_solve(learner) == (i == 200 ? 1 : 0));
    CHECK(discriminant_learner_predict(learner, far, 3, &k) == DISCRIMINANT_OK);
    CHECK(std::string(discriminant_learner_label(learner, k)) == "none");
  }
  const std::string bytes = saved_by(discriminant_learner_save_memory, learner);
  const ModelFile file = from_bytes(bytes.data(), bytes.size());
  const Statistics expected = Statistics::fading_by_class(data.batch(), 3, Scatter::per_class, 40);
  CHECK(file.labels.back() == "c" && near(file.statistics->weights(), expected.weights()));
  CHECK(near(data.scores(*file.model), data.scores(solve(expected, {}).model)));
}
