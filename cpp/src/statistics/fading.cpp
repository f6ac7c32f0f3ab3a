// The statistics of a batch whose earlier rows weigh less.

#include <algorithm>
#include <cmath>
#include <vector>

#include "discriminant/statistics.hpp"
#include "statistics/moments.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

// Plain weights would underflow and lose a class whose last row is long past. So each class is
// weighed as if that row were at most `most_absence` half-lives old, and aged for the rest after.
Statistics faded(const Batch& batch, std::size_t classes, Scatter scatter, double half_life,
                 bool by_class, const Execution& execution) {
  constexpr double most_absence = 100;
  constexpr double forgotten = 900;  // half-lives after which a row has no weight
  if (!(half_life > 0)) fail(Cause::option, "`half_life` must be a positive number of rows");
  check_limits(batch.rows.columns, classes, scatter);
  const std::size_t rows = batch.rows.rows;
  TaskRunner runner(execution);
  if (batch.weights) check_weights(*batch.weights, rows, runner);

  const double rate = std::min(1 / half_life, 1e100);
  std::vector<double> weights(rows);
  std::vector<double> absences(classes, -1);
  std::size_t newest = 0;  // one past the last row with weight, from which ages count
  std::vector<std::size_t> later_rows(classes);
  std::vector<std::int32_t> run(1024);
  for (std::size_t end = rows; end > 0;) {
    runner.checkpoint();
    const std::size_t first = end - std::min(end, run.size());
    batch.classes(first, end - first, run.data());
    for (; end > first; --end) {
      const std::size_t row = end - 1;
      check_class(run[row - first], classes, row);
      const auto k = static_cast<std::size_t>(run[row - first]);
      const std::size_t later_own = later_rows[k]++;
      const double weight = weight_of(batch.weights, row);
      if (weight == 0) continue;
      newest = std::max(newest, end);
      const double age = static_cast<double>(by_class ? later_own : newest - end) * rate;
      double& absence = absences[k];
      if (absence < 0) absence = age;
      const double counted = (age - absence) + std::min(absence, most_absence);
      weights[row] = counted < forgotten ? weight * std::exp2(-counted) : 0;
      if (weights[row] == 0) check_finite_row(batch.rows, row);
    }
  }
  Batch weighted = batch;
  weighted.weights = row_major(weights.data(), rows, 1);
  Statistics statistics(weighted, classes, scatter, execution);
  for (std::size_t k = 0; k < classes; ++k) {
    if (absences[k] <= most_absence) continue;
    statistics.moments().age_class(k, std::exp2(most_absence - absences[k]));
  }
  if (!by_class) statistics.moments().age(std::exp2(-static_cast<double>(rows - newest) * rate));
  statistics.moments().forget_quiet_columns();
  return statistics;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Statistics Statistics::fading(const Batch& batch, std::size_t classes, Scatter scatter,
                              double half_life, const Execution& execution) {
  return faded(batch, classes, scatter, half_life, false, execution);
}

Statistics Statistics::fading_by_class(const Batch& batch, std::size_t classes, Scatter scatter,
                                       double half_life, const Execution& execution) {
  if (scatter == Scatter::pooled) refuse_pooled_forgetting();
  return faded(batch, classes, scatter, half_life, true, execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
