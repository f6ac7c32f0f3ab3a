#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

inline constexpr std::size_t max_confusion_classes = 16'384;

/// Each row's true and predicted class.
struct Predictions {
  std::size_t rows = 0;
  ClassReader truth;
  ClassReader predicted;
  /// One column.
  std::optional<Table> weights = std::nullopt;
  /// Each row's group from 0, such as its subject, or null if the rows are independent.
  const std::int32_t* groups = nullptr;
};

/// What an interval must know of the rows, beyond their confusion matrix or ROC curve. The default
/// describes independent rows without weights.
struct Sampling {
  /// The weight of one group's rows in each cell: the four of the positive class against the rest,
  /// and the right and wrong predictions of all classes.
  enum Cell : std::uint8_t { tn, fp, fn, tp, right, wrong, cells };

  /// For each true class, the root of its sum of squared weights. Empty without weights.
  std::vector<double> weight_norms;
  /// Whole weights are frequencies. If some weight is not whole, each class counts as Kish's
  /// (sum of weights)^2 / (sum of squared weights) rows.
  bool fractional = false;
  /// Empty if the rows are independent.
  std::vector<std::array<double, cells>> groups;
  /// The rows were scored by models that were fitted on each other's rows.
  bool cross_validated = false;
  /// The threshold was chosen as the best one on these rows.
  bool optimized = false;

  /// Adds other rows, whose classes and groups are numbered alike.
  void merge(const Sampling& other);
};

/// If `positive` is out of range, every row counts as negative.
Sampling sampling_of(const Predictions& predictions, std::size_t classes, std::size_t positive,
                     const Execution& execution = {});

/// The total weight of each (true, predicted) pair of classes, row-major with true classes in rows.
std::vector<double> confusion_matrix(const Predictions& predictions, std::size_t classes,
                                     const Execution& execution = {});

/// The weighted fraction of rows that are predicted correctly, or NaN if the total weight is 0.
double accuracy(const Predictions& predictions, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
