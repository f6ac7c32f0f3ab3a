#include "discriminant/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "statistics/accumulate.hpp"
#include "statistics/forgetting.hpp"
#include "statistics/limits.hpp"
#include "statistics/moments.hpp"
#include "support/checks.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

std::optional<std::size_t> non_finite_column(const Moments& moments) {
  for (std::size_t k = 0; k < moments.classes; ++k) {
    for (std::size_t j = 0; j < moments.features; ++j) {
      const double mean = moments.means[(k * moments.stride) + j];
      if (!std::isfinite(mean) || !std::isfinite(moments.square_sum(k, j))) return j;
    }
  }
  return std::nullopt;
}

/// NaN or infinity in the rows shows in the moments, so the rows are read again only to locate one
/// for the error message.
void check_finite(const Moments& moments, const Batch& batch, TaskRunner& runner) {
  const auto column = non_finite_column(moments);
  if (!column) return;
  for (std::size_t i = 0; i < batch.rows.rows; ++i) {
    if (i % 256 == 0) runner.checkpoint();
    if (weight_of(batch.weights, i) > 0) check_finite_row(batch.rows, i);
  }
  refuse_overflow(*column);
}

/// Throws if adding two sets of moments would overflow.
void check_sum(const Moments& a, const Moments& b) {
  if (!std::isfinite(a.total_weight() + b.total_weight())) {
    fail(Cause::weight, "the sum of the weights overflows; divide them by a constant");
  }
  std::vector<double> squares(a.features);
  for (std::size_t k = 0; k < a.classes; ++k) {
    const double root = std::sqrt(std::min(a.weights[k], b.weights[k]));
    if (a.weights[k] > 0 && b.weights[k] == 0)
      b.check_new_class(k, &a.means[k * a.stride], a.max_residuals.data());
    for (std::size_t j = 0; j < a.features; ++j) {
      const double gap = root * (a.means[(k * a.stride) + j] - b.means[(k * a.stride) + j]);
      squares[j] += gap * gap;
      if (k < a.scatter_count()) squares[j] += a.square_sum(k, j) + b.square_sum(k, j);
    }
  }
  for (std::size_t j = 0; j < a.features; ++j) {
    if (!std::isfinite(squares[j])) refuse_overflow(j);
  }
}

/// The number of rows with positive weight. Counting may stop once it exceeds the number of
/// features, where the low-rank form is ruled out.
std::size_t count_up_to_features(const Batch& batch) {
  if (!batch.weights) return batch.rows.rows;
  std::size_t count = 0;
  for (std::size_t i = 0; i < batch.rows.rows && count <= batch.rows.columns; ++i) {
    if (weight_of(batch.weights, i) > 0) ++count;
  }
  return count;
}

void check_epsilons(const Batch& batch) {
  const auto valid = [](double epsilon) { return epsilon >= 0 && epsilon < 1; };
  if (batch.epsilons.empty() ||
      (batch.epsilons.size() == batch.rows.columns &&
       std::all_of(batch.epsilons.begin(), batch.epsilons.end(), valid))) {
    return;
  }
  fail(Cause::argument, "epsilons must be empty or hold one value from 0 to 1 for each column");
}

}  // namespace

ClassReader class_indices(const std::int32_t* indices) {
  return [indices](std::size_t first, std::size_t count, std::int32_t* out) {
    std::copy_n(indices + first, count, out);
  };
}

Statistics::Statistics(std::size_t features, std::size_t classes, Scatter scatter) {
  check_limits(features, classes, scatter);
  const Structure structure = Structure::of(scatter);
  moments_ = std::make_unique<Moments>(features, classes, structure,
                                       is_low_rank(features, classes, structure, 0));
}

Statistics::Statistics(const Batch& batch, std::size_t classes, Scatter scatter,
                       const Execution& execution) {
  check_limits(batch.rows.columns, classes, scatter);
  check_epsilons(batch);
  TaskRunner runner(execution);
  if (batch.weights) check_weights(*batch.weights, batch.rows.rows, runner);
  const Structure structure = Structure::of(scatter);
  const std::size_t rows = count_up_to_features(batch);
  check_limits(batch.rows.columns, classes, scatter, rows);
  moments_ = is_low_rank(batch.rows.columns, classes, structure, rows)
                 ? accumulate_low_rank(batch, classes, structure, runner)
                 : accumulate(batch, classes, structure, runner);
  check_finite(*moments_, batch, runner);
  if (moments_->total_weight() == 0) return;
  if (batch.weights) moments_->release_negligible_rows();
  const double epsilon = epsilon_of(batch.rows);
  for (std::size_t j = 0; j < features(); ++j) {
    moments_->epsilons[j] = std::max(epsilon, batch.epsilons.empty() ? 0 : batch.epsilons[j]);
  }
}

Statistics::Statistics(const Statistics& other)
    : moments_(std::make_unique<Moments>(*other.moments_)) {}
Statistics::Statistics(Statistics&& other) noexcept = default;
Statistics::~Statistics() = default;

Statistics& Statistics::operator=(Statistics other) noexcept {
  moments_ = std::move(other.moments_);
  return *this;
}

void Statistics::update(const Batch& batch, const Execution& execution) {
  if (batch.rows.columns != features()) {
    fail(Cause::shape, "X has {} features, but the {} {}; give the same columns each time",
         batch.rows.columns, "statistics have", features());
  }
  Statistics gained(batch, classes(), scatter(), execution);
  gained.merge(*this, 0, execution);
  *this = std::move(gained);
}

void Statistics::merge(const Statistics& other, double half_lives, const Execution& execution) {
  if (other.features() != features() || other.classes() != classes() ||
      other.scatter() != scatter()) {
    fail(Cause::shape, "only statistics with the same features, classes and scatter can be merged");
  }
  if (!(half_lives >= 0)) fail(Cause::argument, "half_lives must be at least 0");
  check_sum(*moments_, *other.moments_);
  const bool low_rank = moments_->stays_low_rank(*other.moments_);
  std::optional<Moments> copy;
  if (&other == this || low_rank != other.moments_->is_low_rank()) {
    copy = *other.moments_;
    if (!low_rank) copy->form_scatters(execution);
  }
  if (!low_rank) moments_->form_scatters(execution);
  moments_->add(copy ? *copy : *other.moments_, std::exp2(-half_lives));
  if (half_lives > 0) moments_->zero_decayed_columns();
}

Statistics Statistics::select(const std::vector<std::size_t>& classes) const {
  const Moments& from = *moments_;
  std::vector<double> left_out = from.weights;
  Statistics selected(from.features, classes.size(), scatter());
  Moments& to = *selected.moments_;
  if (!from.is_low_rank()) to.form_scatters();
  if (!from.clocks.empty()) to.clocks.resize(classes.size());
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const std::size_t source = classes[k];
    if (source == new_class) continue;
    if (source >= from.classes || left_out[source] != from.weights[source]) {
      fail(Cause::label, "{} does not exist or is selected twice", class_named(source));
    }
    to.weights[k] = std::exchange(left_out[source], 0.0);
    to.kish_sizes[k] = from.kish_sizes[source];
    if (!from.clocks.empty()) to.clocks[k] = from.clocks[source];
    std::copy_n(&from.means[source * to.stride], to.stride, &to.means[k * to.stride]);
    std::copy_n(&from.mean_remainders[source * to.stride], to.stride,
                &to.mean_remainders[k * to.stride]);
    if (!from.structure.per_class) continue;
    to.decay_factors[k] = from.decay_factors[source];
    std::copy_n(&from.scatters[from.scatter_offset(source)], to.scatter_size(),
                &to.scatters[to.scatter_offset(k)]);
    if (from.is_low_rank()) to.residuals[k] = from.residuals[source];
  }
  for (std::size_t k = 0; k < from.classes; ++k) {
    if (left_out[k] > 0) fail(Cause::label, "{} has rows and cannot be left out", class_named(k));
  }
  if (!from.structure.per_class) {
    to.scatters = from.scatters;
    to.residuals = from.residuals;
    to.decay_factors = from.decay_factors;
  }
  to.max_residuals = from.max_residuals;
  to.epsilons = from.epsilons;
  to.provenance = from.provenance;
  return selected;
}

Statistics Statistics::marginal(const std::vector<std::size_t>& features,
                                const Execution& execution) const {
  const Moments& from = *moments_;
  check_columns(features, from.features);
  Statistics part(1, classes(), scatter());
  Moments& to = *part.moments_ =
      Moments(features.size(), classes(), from.structure, from.is_low_rank());
  const auto pick = [&](const double* row, double* out) {
    for (const std::size_t j : features) *out++ = row[j];
  };
  for (std::size_t k = 0; k < classes(); ++k) {
    pick(&from.means[k * from.stride], &to.means[k * to.stride]);
    pick(&from.mean_remainders[k * from.stride], &to.mean_remainders[k * to.stride]);
  }
  TaskRunner runner(execution);
  for (std::size_t s = 0; s < from.scatter_count(); ++s) {
    for (std::size_t a = 0; a < to.features; ++a) {
      if (a % 256 == 255) runner.checkpoint();
      double* row = &to.scatters[to.row_offset(s, a)];
      for (std::size_t b = a; b < a + to.stored().packing(to.features).length(a); ++b) {
        const auto [i, j] = std::minmax(features[a], features[b]);
        row[b - a] = from.scatters[from.row_offset(s, i) + (j - i)];
      }
    }
    if (!from.is_low_rank()) continue;
    double* rows = to.residuals[s].grow(from.residuals[s].count());
    for (std::size_t i = 0; i < from.residuals[s].count(); ++i)
      pick(from.residuals[s].row(i), rows + (i * to.stride));
  }
  pick(from.max_residuals.data(), to.max_residuals.data());
  pick(from.epsilons.data(), to.epsilons.data());
  to.weights = from.weights;
  to.kish_sizes = from.kish_sizes;
  to.provenance = from.provenance;
  to.clocks = from.clocks;
  to.decay_factors = from.decay_factors;
  if (!to.stays_low_rank(0)) to.form_scatters(runner);
  return part;
}

std::size_t Statistics::features() const { return moments_->features; }
std::size_t Statistics::classes() const { return moments_->classes; }
Scatter Statistics::scatter() const { return moments_->structure.scatter(); }
const std::vector<double>& Statistics::weights() const { return moments_->weights; }

std::vector<double> Statistics::means() const {
  std::vector<double> means(classes() * features());
  for (std::size_t k = 0; k < classes(); ++k) {
    std::copy_n(&moments_->means[k * moments_->stride], features(), &means[k * features()]);
  }
  return means;
}

Statistics Statistics::fading(const Batch& batch, std::size_t classes, Scatter scatter,
                              double half_life, const Execution& execution) {
  return decayed_statistics(batch, classes, scatter, {half_life, false}, execution);
}

Statistics Statistics::fading_by_class(const Batch& batch, std::size_t classes, Scatter scatter,
                                       double half_life, const Execution& execution) {
  return decayed_statistics(batch, classes, scatter, {half_life, true}, execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
