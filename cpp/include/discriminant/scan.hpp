#pragma once

// Cross-validates many problems that share their rows, labels and folds, such as the time points
// of a recording or the searchlights of an image, and tests their scores against shuffled labels.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/validation.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

inline constexpr std::size_t max_permutations = 10'000'000;
/// The most scores of a scan, counting those under each permutation.
inline constexpr std::size_t max_scan_scores = 500'000'000;

enum class Scoring {
  /// The mean recall of the classes. Unless the options have priors, uniform ones are used.
  balanced_accuracy,
  accuracy,
  /// The area under the ROC curve of the pooled out-of-fold decision values of two classes.
  roc_auc,
};

/// Each problem's columns of a table: those of problem p are from `starts[p]` to `starts[p + 1]`.
struct Problems {
  std::vector<std::size_t> columns;
  std::vector<std::size_t> starts = {0};

  /// A problem for each time, in a table whose rows are features by times.
  static Problems over_time(std::size_t features, std::size_t times);

  [[nodiscard]] std::size_t count() const { return starts.size() - 1; }
  [[nodiscard]] std::size_t features(std::size_t p) const { return starts[p + 1] - starts[p]; }
};

struct ScanOptions {
  Scoring scoring = Scoring::balanced_accuracy;
  /// Tests each problem's models on every problem. All must have as many features.
  bool generalize = false;
  /// Also computes `Scan::patterns`, if the model is linear and there are two classes.
  bool patterns = false;
  /// Labels move within each group or else each fold, but if every group has one class, whole
  /// groups swap theirs. Folds that were cut from the labels are cut again where that matters.
  std::size_t permutations = 0;
  std::uint64_t seed = 0;
  std::optional<RowIndices> groups = std::nullopt;
};

struct Scan {
  /// Each is what `cross_validate` gives for that problem. With `generalize`, they are training
  /// problems by testing problems.
  std::vector<double> scores;
  /// Of the same predictions.
  std::vector<double> accuracies;
  /// The null distribution, as permutations by scores. All problems share each permutation.
  std::vector<double> null;
  /// Each score is compared with the highest of each permutation, which controls the family-wise
  /// error rate. Empty without permutations.
  std::vector<double> p_values;
  /// For each entry of `Problems::columns`, that column's covariance with the decision function of
  /// the problem's model of all rows (Haufe and others, 2014).
  std::vector<double> patterns;
  /// One for each cause, with the number of problems that have it.
  std::vector<Warning> warnings;
};

/// The rows must have no weights. A seed gives the same result for any thread count.
Scan scan(const FoldSplit& split, const Problems& problems, const Options& options,
          const ScanOptions& scan_options = {}, const Execution& execution = {},
          const Progress& progress = {});

struct PermutationTest {
  double score = 0;
  double accuracy = 0;
  double p_value = 0;
  std::vector<double> null;
  std::vector<Warning> warnings;
};

/// The `scan` of one problem, which has all the columns.
PermutationTest permutation_test(const FoldSplit& split, const Options& options,
                                 std::size_t permutations, std::uint64_t seed,
                                 std::optional<RowIndices> groups = std::nullopt,
                                 Scoring scoring = Scoring::balanced_accuracy,
                                 const Execution& execution = {}, const Progress& progress = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
