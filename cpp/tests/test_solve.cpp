#include "check.hpp"
#include "sample.hpp"

using namespace sample;

TEST(a_duplicate_is_dropped_and_a_separator_is_regularised) {
  Sample data(400, 60, 2);
  for (std::size_t i = 0; i < data.rows; ++i) data.values[(i * 60) + 55] = data.row(i)[3];
  CHECK(data.fit({Kind::qda}).parameters().dropped == std::vector<std::size_t>{55});
  for (std::size_t i = 0; i < data.rows; ++i) data.values[i * 60] = data.labels[i];
  std::vector<std::int32_t> chosen(data.rows);
  data.fit({Kind::qda}).predict(data.table(), chosen.data());
  CHECK(chosen == data.labels);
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
