#include "discriminant/confusion.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "metrics/sampling.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

/// Calls `visit(row, true class, predicted class, weight)` for every row.
template <class Visit>
void for_each_prediction(const Predictions& predictions, const Execution& execution,
                         const Visit& visit) {
  TaskRunner runner(execution);
  if (predictions.weights) check_weights(*predictions.weights, predictions.rows, runner);
  constexpr std::size_t run = 2048;
  std::array<std::int32_t, run> truth{};
  std::array<std::int32_t, run> predicted{};
  for (std::size_t first = 0; first < predictions.rows; first += run) {
    runner.checkpoint();
    const std::size_t count = std::min(run, predictions.rows - first);
    predictions.truth(first, count, truth.data());
    predictions.predicted(first, count, predicted.data());
    for (std::size_t i = 0; i < count; ++i) {
      visit(first + i, static_cast<std::uint32_t>(truth[i]),
            static_cast<std::uint32_t>(predicted[i]), weight_of(predictions.weights, first + i));
    }
  }
}

}  // namespace

std::vector<double> confusion_matrix(const Predictions& predictions, std::size_t classes,
                                     const Execution& execution) {
  if (classes > max_confusion_classes) {
    fail(Cause::limit,
         "{} classes are past the limit of {} for a confusion matrix; check that the labels are "
         "classes",
         classes, max_confusion_classes);
  }
  std::vector<double> matrix(classes * classes);
  for_each_prediction(
      predictions, execution,
      [&](std::size_t row, std::size_t truth, std::size_t predicted, double weight) {
        if (std::max(truth, predicted) >= classes)
          fail(Cause::label, "{} has a class index that is out of range", row_named(row));
        matrix[(truth * classes) + predicted] += weight;
      });
  return matrix;
}

void Sampling::merge(const Sampling& other) {
  weight_norms.resize(std::max(weight_norms.size(), other.weight_norms.size()));
  for (std::size_t k = 0; k < other.weight_norms.size(); ++k)
    weight_norms[k] = std::hypot(weight_norms[k], other.weight_norms[k]);
  groups.resize(std::max(groups.size(), other.groups.size()));
  for (std::size_t g = 0; g < other.groups.size(); ++g) {
    for (std::size_t cell = 0; cell < cells; ++cell) groups[g][cell] += other.groups[g][cell];
  }
  fractional = fractional || other.fractional;
  cross_validated = cross_validated || other.cross_validated;
  optimized = optimized || other.optimized;
}

Sampling sampling_of(const Predictions& predictions, std::size_t classes, std::size_t positive,
                     const Execution& execution) {
  Sampling sampling;
  if (!predictions.weights && predictions.groups == nullptr) return sampling;
  // Relative to a class's heaviest weight, the squares can neither overflow nor all underflow.
  std::vector<double> heaviest(classes);
  std::vector<double> squares(classes);
  for_each_prediction(
      predictions, execution,
      [&](std::size_t row, std::size_t truth, std::size_t predicted, double weight) {
        if (weight == 0) return;
        if (truth >= classes)
          fail(Cause::label, "{} has a class index that is out of range", row_named(row));
        if (weight > heaviest[truth]) {
          squares[truth] *= (heaviest[truth] / weight) * (heaviest[truth] / weight);
          heaviest[truth] = weight;
        }
        squares[truth] += (weight / heaviest[truth]) * (weight / heaviest[truth]);
        sampling.fractional = sampling.fractional || !is_whole(weight);
        if (predictions.groups == nullptr) return;
        add_to_cells(entry_of_group(sampling.groups, predictions.groups, row), truth, predicted,
                     positive, weight);
      });
  for (std::size_t k = 0; predictions.weights && k < classes; ++k)
    sampling.weight_norms.push_back(heaviest[k] * std::sqrt(squares[k]));
  return sampling;
}

double accuracy(const Predictions& predictions, const Execution& execution) {
  double right = 0;
  double total = 0;
  for_each_prediction(
      predictions, execution,
      [&](std::size_t /*row*/, std::size_t truth, std::size_t predicted, double weight) {
        right += truth == predicted ? weight : 0;
        total += weight;
      });
  return right / total;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
