#include "fit/sorted_rows.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "gaussian/matrices.hpp"
#include "statistics/moments.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {

std::size_t Group::degrees_of_freedom() const {
  std::size_t count = rows();
  for (std::size_t k = 0; k < classes; ++k) count -= start(k) < start(k + 1) ? 1U : 0U;
  return count;
}

double Group::unit_weight() const {
  return std::min(1.0,
                  std::accumulate(weights, weights + rows(), 0.0) / static_cast<double>(rows()));
}

Batch Group::batch(const double* row_weights) const {
  const auto read = [this](std::size_t first, std::size_t count, std::int32_t* out) {
    for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<std::int32_t>(class_of(first + i));
  };
  return {padded_rows(values, rows(), features, stride), read, row_major(row_weights, rows(), 1)};
}

SortedRows::SortedRows(const Batch& batch, std::size_t classes, bool allow_nan,
                       const Execution& execution)
    : features_(batch.rows.columns), starts_(classes + 1), epsilons_(batch.epsilons) {
  TaskRunner runner(execution);
  const std::size_t rows = batch.rows.rows;
  if (batch.weights) check_weights(*batch.weights, rows, runner);
  epsilons_.resize(features_);
  for (double& epsilon : epsilons_) epsilon = std::max(epsilon, epsilon_of(batch.rows));
  std::vector<std::int32_t> labels(rows);
  batch.classes(0, rows, labels.data());
  check_classes(labels.data(), rows, classes, 0);
  for (std::size_t i = 0; i < rows; ++i) {
    if (weight_of(batch.weights, i) > 0) ++starts_[static_cast<std::size_t>(labels[i]) + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  const std::size_t stride = padded(features_);
  values_.resize(starts_.back() * stride);
  weights_.resize(starts_.back());
  labels_.resize(starts_.back());
  sources_.resize(starts_.back());

  std::vector<std::size_t> next = starts_;
  Lookahead nothing;
  for (std::size_t i = 0; i < rows; ++i) {
    if (i % 256 == 0) runner.checkpoint();
    const double weight = weight_of(batch.weights, i);
    if (weight == 0) continue;
    const std::size_t at = next[static_cast<std::size_t>(labels[i])]++;
    kernels().copy_rows(slice(batch.rows, i, 1), &values_[at * stride], stride, nothing);
    const auto copy = VectorXd::Map(&values_[at * stride], index(features_)).array();
    if (allow_nan ? copy.isInf().any() : (copy * 0).sum() != 0)
      check_finite_row(batch.rows, i, allow_nan);
    weights_[at] = weight;
    labels_[at] = labels[i];
    sources_[at] = i;
  }
}

Group SortedRows::group(std::size_t first_class, std::size_t classes) {
  const std::size_t first = starts_[first_class];
  const std::size_t stride = padded(features_);
  return {features_,
          stride,
          first_class,
          classes,
          values_.data() + (first * stride),
          weights_.data() + first,
          labels_.data() + first,
          &starts_[first_class]};
}

void SortedRows::for_each_group(Structure structure, const Execution& execution,
                                const std::function<void(const Group&, const Execution&)>& work) {
  const std::size_t count = structure.count(starts_.size() - 1);
  const double matrices = 32 * Moments::bytes(features_, 1, structure);
  NestedRunner(execution).run(count, matrices, [&](std::size_t i, const Execution& own) {
    const Group rows = structure.per_class ? group(i, 1) : all();
    if (rows.rows() > 0) work(rows, own);
  });
}

}  // namespace discriminant::detail
