#pragma once

#include <cstddef>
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
  /// Frequency weights, as one column.
  std::optional<Table> weights = std::nullopt;
};

/// The total weight of each (true, predicted) pair of classes, row-major with true classes in rows.
std::vector<double> confusion_matrix(const Predictions& predictions, std::size_t classes,
                                     const Execution& execution = {});

/// The weighted fraction of rows that are predicted correctly, or NaN if the total weight is 0.
double accuracy(const Predictions& predictions, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
