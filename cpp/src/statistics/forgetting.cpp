#include "statistics/forgetting.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {

Forgetting::Forgetting(double half_life_in_rows, bool counts_own_class)
    : half_life(half_life_in_rows), by_class(counts_own_class), one_row_factor(factor(1)) {}

double Forgetting::factor(double age) const { return std::exp2(-age / half_life); }

double Forgetting::aging(double absence, double rows) const {
  return std::clamp(half_life - absence, 0.0, rows);
}

Statistics decayed_statistics(const Batch& batch, std::size_t classes, Scatter scatter,
                              const Forgetting& forgetting, const Execution& execution) {
  constexpr double forgotten = 900;  // half-lives after which a row has no weight
  require(forgetting.half_life > 0, Cause::option, "`half_life` must be a positive number of rows");
  check_limits(batch.rows.columns, classes, scatter);
  const std::size_t rows = batch.rows.rows;
  TaskRunner runner(execution);
  if (batch.weights) check_weights(*batch.weights, rows, runner);

  // From the last row to the first, so that each class's clock holds the rows after the current
  // one.
  std::vector<double> weights(rows);
  std::vector<ClassClock> clocks(classes);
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
      const auto later = static_cast<double>(forgetting.by_class ? later_rows[k]++ : rows - end);
      const double weight = weight_of(batch.weights, row);
      if (weight == 0) continue;
      ClassClock& clock = clocks[k];
      if (clock.span == 0) clock.absence = later;
      const double age = clock.age + forgetting.aging(0, later - clock.span);
      clock = {clock.absence, later + 1, age + 1};
      weights[row] = age < forgotten * forgetting.half_life ? weight * forgetting.factor(age) : 0;
      if (weights[row] == 0) check_finite_row(batch.rows, row);
    }
  }
  Batch weighted = batch;
  weighted.weights = row_major(weights.data(), rows, 1);
  Statistics statistics(weighted, classes, scatter, execution);
  statistics.moments().clocks = std::move(clocks);
  statistics.moments().zero_decayed_columns();
  return statistics;
}

bool age_by_one_row(Moments& moments, std::size_t k, const Forgetting& forgetting) {
  moments.decay_class(k, forgetting.one_row_factor);
  moments.clocks[k].absence = 0;
  if (forgetting.by_class) return false;
  bool alike = true;
  for (std::size_t other = 0; other < moments.classes; ++other) {
    if (other == k || moments.weights[other] == 0) continue;
    const double aging = forgetting.aging(moments.clocks[other].absence++, 1);
    alike = alike && aging == 1;
    if (aging > 0)
      moments.decay_class(other, aging == 1 ? forgetting.one_row_factor : forgetting.factor(aging));
  }
  return alike;
}

void merge_aged(Statistics& later, const Statistics& earlier, const std::vector<std::size_t>& rows,
                const Forgetting& forgetting, const Execution& execution) {
  Statistics aged = with_class_scatters(earlier);
  Moments& old = aged.moments();
  old.clocks.resize(old.classes);
  std::vector<ClassClock> clocks = later.moments().clocks;
  clocks.resize(std::max(old.classes, later.classes()));
  for (std::size_t k = 0; k < old.classes; ++k) {
    if (old.weights[k] == 0) continue;
    const ClassClock before = old.clocks[k];
    const auto length = static_cast<double>(rows[k]);
    ClassClock& clock = clocks[k];
    const double aging =
        forgetting.aging(before.absence, std::max(length - clock.span, 0.0)) + clock.age;
    old.decay_class(k, forgetting.factor(aging));
    clock = {clock.span > 0 ? clock.absence : before.absence + length, before.span + length,
             before.age + aging};
  }
  if (later.scatter() == Scatter::pooled) {
    aged.merge(with_class_scatters(later), 0, execution);
    later = std::move(aged);
  } else {
    later.merge(aged, 0, execution);
  }
  later.moments().clocks = std::move(clocks);
  later.moments().zero_decayed_columns();
}

Statistics with_class_scatters(const Statistics& statistics) {
  if (statistics.scatter() != Scatter::pooled) return statistics;
  Statistics result(statistics.features(), statistics.classes(), Scatter::per_class);
  Moments pooled = statistics.moments();
  // In the low-rank form, every class would hold all the rows.
  if (!result.moments().stays_low_rank(pooled.classes * pooled.residual_count()))
    pooled.form_scatters();
  if (!pooled.is_low_rank()) result.moments().form_scatters();

  Moments& split = result.moments();
  const double total = pooled.total_weight();
  for (std::size_t k = 0; k < pooled.classes; ++k) {
    if (pooled.weights[k] == 0) continue;
    std::copy(pooled.scatters.begin(), pooled.scatters.end(),
              &split.scatters[split.scatter_offset(k)]);
    if (pooled.is_low_rank()) split.residuals[k] = pooled.residuals[0];
    split.decay_factors[k] = pooled.decay_factors[0] * (pooled.weights[k] / total);
    split.rescale_scatter(k, 1);
  }
  split.weights = std::move(pooled.weights);
  split.kish_sizes = std::move(pooled.kish_sizes);
  split.provenance = pooled.provenance;
  split.clocks = std::move(pooled.clocks);
  split.means = std::move(pooled.means);
  split.mean_remainders = std::move(pooled.mean_remainders);
  split.max_residuals = std::move(pooled.max_residuals);
  split.epsilons = std::move(pooled.epsilons);
  return result;
}

}  // namespace discriminant::detail
