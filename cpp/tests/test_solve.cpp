#include "check.hpp"
#include "sample.hpp"

using namespace sample;

TEST(a_duplicate_is_dropped_and_a_separator_is_regularised) {
  Sample data(400, 60, 2);
  for (std::size_t i = 0; i < data.rows; ++i) data.values[(i * 60) + 55] = data.row(i)[3];
  CHECK(data.fit(textbook(Kind::qda)).parameters().dropped == std::vector<std::size_t>{55});
  CHECK(data.fit({Kind::qda}).parameters().dropped.empty());  // harmless under shrinkage
  for (std::size_t i = 0; i < data.rows; ++i) data.values[i * 60] = data.labels[i];
  std::vector<std::int32_t> chosen(data.rows);
  for (const Options& options : {textbook(Kind::qda), Options{Kind::qda}}) {
    data.fit(options).predict(data.table(), chosen.data());
    CHECK(chosen == data.labels);
  }
  Options strict{Kind::qda};
  strict.regularize = false;
  CHECK_THROWS(SingularError, "column 0", data.fit(strict));
}

TEST(a_warning_names_its_culprits) {
  Sample data(50, 3, 2);
  for (std::size_t i = 0; i < data.rows; ++i) data.values[(i * 3) + 2] = 7;
  const auto warnings = solve({data.batch(), 2, Scatter::pooled}, {Kind::lda}).warnings;
  CHECK(warnings.size() == 1 && warnings[0].culprits.column() == 2U);
  CHECK(!warnings[0].culprits.row() && !warnings[0].culprits.class_index());
}

TEST(an_option_of_another_kind_is_refused) {
  const Sample data(50, 3, 2);
  Options options{Kind::lda};
  options.pooling = 0.5;
  CHECK(check::thrown<InputError>([&] { return data.fit(options); }).cause() ==
        Diagnosis::Cause::option);
  CHECK_THROWS(InputError, "pooling", data.fit(options));
}

TEST(a_second_pass_recovers_what_ill_conditioning_loses) {
  // The grid makes the shear exact, and no posterior depends on a shear.
  Sample plain(600, 4, 3);
  for (double& value : plain.values) value = std::round(value * 1024) / 1024;
  Sample sheared = plain;
  for (std::size_t i = 0; i < plain.rows; ++i)
    sheared.values[(i * 4) + 3] = plain.row(i)[0] + std::ldexp(plain.row(i)[3], -20);
  for (const Kind kind : {Kind::lda, Kind::qda}) {
    const std::vector<double> expected = plain.scores(plain.fit({kind}));
    const Fit fitted = fit(sheared.batch(), 3, {kind});
    CHECK(fitted.warnings.empty() && check::near(sheared.scores(fitted.model), expected, 1e-8));
    const Solution one_pass = solve(fitted.statistics, {kind});
    CHECK(needs_second_pass(one_pass, {kind}));
    CHECK(!check::near(sheared.scores(one_pass.model), expected, 1e-6));
    const std::string bytes = to_bytes({fitted.model, std::nullopt, {kind}});
    const ModelFile file = from_bytes(bytes.data(), bytes.size());
    CHECK(sheared.scores(*file.model) == sheared.scores(fitted.model));
  }
}
