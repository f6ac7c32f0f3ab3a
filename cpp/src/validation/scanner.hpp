#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "discriminant/scan.hpp"
#include "support/progress.hpp"
#include "validation/batched_lda.hpp"
#include "validation/shuffler.hpp"

namespace discriminant::detail {

/// Scores each problem under each labelling. The batched kernels take what they can, and ordinary
/// fits do the rest. All the arguments are borrowed, and must have been checked.
class Scanner {
 public:
  Scanner(const FoldSplit& split, const Problems& problems, const Options& options,
          const ScanOptions& scan_options, ProgressMeter& meter, Scan& result);

  /// Writes the scores, the accuracies, the patterns and the warnings.
  void score_true_labels();
  /// Writes the null distribution.
  void score_permutations(const Shuffler& shuffler);

 private:
  /// Up to a vector's worth of problems of one size. Lanes that they leave free take further
  /// labellings, `copies` in all.
  struct Group {
    std::vector<std::size_t> problems;
    std::size_t copies;
  };
  /// The first problem that warned of some cause, and how many did.
  struct Occurrences {
    std::size_t first;
    Warning warning;
    std::size_t count = 0;
  };
  class ProblemRows;

  [[nodiscard]] std::size_t labellings() const;
  /// Where a problem's `targets_` scores go. They are NaN until they are known.
  [[nodiscard]] double* scores_of(std::size_t labelling, std::size_t problem) const;
  void store(std::size_t labelling, std::size_t problem, std::size_t target, Scored scored) const;

  [[nodiscard]] bool is_faster_batched(std::size_t features, const Group& group) const;
  [[nodiscard]] std::vector<Group> groups_of(const Problems& columns) const;
  void run_batches(const Problems& columns);
  void run_group(BatchedLda& lda, const Problems& columns, const Group& group, std::size_t first,
                 std::size_t end, TaskRunner& runner) const;
  void store_batch(BatchedLda& lda, const Group& group, std::size_t first, std::size_t end) const;

  void refit_the_rest();
  void refit(std::size_t labelling, std::uint64_t attempt, std::size_t problem,
             const Execution& execution);
  void redraw(std::size_t labelling);
  void find_pattern(const FoldSplit& own, std::size_t problem, const Execution& execution) const;
  void record(std::size_t problem, const std::vector<Warning>& warnings);
  /// The message about one problem, with its columns numbered as in the whole table.
  [[nodiscard]] Message in_table(const Message& message, std::size_t problem) const;
  /// Runs `work()`, and makes any error name the problem.
  template <class Work>
  void about(std::size_t problem, const Work& work) const;

  const FoldSplit& split_;
  const Problems& problems_;
  const Options& options_;
  const ScanOptions& scan_options_;
  ProgressMeter& meter_;
  Scan& result_;
  NestedRunner refitter_;
  std::size_t targets_;  // the problems that each model is tested on
  /// For `generalize`: each problem's rows in turn, as doubles.
  std::vector<double> all_rows_;
  const Shuffler* shuffler_ = nullptr;  // null for the true labels

  std::mutex mutex_;  // guards the members below
  std::map<Warning::Cause, Occurrences> warnings_;
  std::vector<bool> is_unfit_;  // for each permutation
};

}  // namespace discriminant::detail
