#include <algorithm>

#include "check.hpp"
#include "sample.hpp"

using namespace sample;
using check::near;

TEST(the_area_counts_ordered_pairs) {
  Sample data(1500, 1, 2);
  for (std::size_t i = 0; i < data.rows; i += 2) data.values[i] = std::round(data.values[i]);
  double wins = 0;
  double pairs = 0;
  for (std::size_t p = 0; p < data.rows; ++p) {
    for (std::size_t n = 0; n < data.rows; ++n) {
      if (data.labels[p] <= data.labels[n]) continue;
      wins += data.values[p] == data.values[n] ? 0.5 : double(data.values[p] > data.values[n]);
      ++pairs;
    }
  }
  const Outcomes outcomes{data.table(), class_indices(data.labels.data())};
  CHECK(near(roc_auc(outcomes), wins / pairs, 1e-15));
  CHECK(near(roc_curve(outcomes).auc, wins / pairs, 1e-15));
}

TEST(a_threaded_curve_has_a_point_for_each_score) {
  const Sample data(300'000, 1, 2);
  const Outcomes outcomes{data.table(), class_indices(data.labels.data())};
  const RocCurve curve = roc_curve(outcomes, {3, {}});
  CHECK(curve.thresholds.size() == data.rows + 1);
  CHECK(std::is_sorted(curve.thresholds.rbegin(), curve.thresholds.rend()));
  CHECK(near(curve.auc, roc_auc(outcomes, {3, {}}), 1e-15));
}

TEST(delong_by_hand) {
  // The positives beat 2/3, 1 and 1 of the negatives, which lose to 1, 1 and 2/3 of them.
  const std::vector<double> scores{1, 2, 4, 3, 5, 6};
  const std::vector<double> constant(6, 1.0);
  const std::vector<std::int32_t> truth{0, 0, 0, 1, 1, 1};
  const Outcomes a{row_major(scores.data(), 6, 1), class_indices(truth.data())};
  const Outcomes b{row_major(constant.data(), 6, 1), class_indices(truth.data())};
  const RocCurve curve = roc_curve(a);
  const double deviation = std::sqrt(2.0 / 81);
  const auto [low, high] = auc_interval(curve, 0.95, AucMethod::wald);
  CHECK(near(low, (8.0 / 9) - (1.959963984540054 * deviation), 1e-14) && high == 1);
  const auto [difference, z, p_value, variance, df] =
      compare_aucs(a, curve, b, roc_curve(b), {}, AucMethod::wald);
  CHECK(near(difference, 7.0 / 18) && near(z, difference / deviation));
  CHECK(near(variance, deviation * deviation) && std::isinf(df));
  CHECK(near(p_value, 0.0133283287808, 1e-12));
  CHECK_THROWS(InputError, "level", auc_interval(curve, 95));
}

TEST(groups_of_one_row_give_delongs_variance) {
  const std::vector<double> scores{1, 2, 4, 3, 5, 6};
  const std::vector<std::int32_t> truth{0, 0, 0, 1, 1, 1};
  std::vector<std::int32_t> groups{0, 1, 2, 3, 4, 5};
  Outcomes outcomes{row_major(scores.data(), 6, 1), class_indices(truth.data())};
  outcomes.groups = groups.data();
  const GroupVariance over = roc_curve(outcomes).over_groups.value();
  CHECK(near(over.variance, 2.0 / 81) && near(over.groups, 3.0));
  groups[2] = -1;
  CHECK_THROWS(InputError, "row 2", roc_curve(outcomes));
}

TEST(confusion_by_hand) {
  const std::vector<std::int32_t> truth{0, 0, 1, 1};
  const std::vector<std::int32_t> predicted{0, 1, 1, 1};
  const std::vector<double> weights{1, 2, 3, 4};
  const Predictions predictions{4, class_indices(truth.data()), class_indices(predicted.data()),
                                row_major(weights.data(), 4, 1)};
  CHECK(confusion_matrix(predictions, 2) == std::vector<double>{1, 2, 0, 7});
  CHECK(accuracy(predictions) == 0.8);
  CHECK_THROWS(InputError, "row 1", confusion_matrix(predictions, 1));
}
