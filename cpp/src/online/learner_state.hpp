#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

class LiveModel;
class RowAdder;

/// The state behind a `Learner`, whose header gives the contracts.
class LearnerState {
 public:
  /// Leaves it to the solve to check the options.
  LearnerState(std::shared_ptr<Statistics> statistics, Options options);
  LearnerState(const LearnerState&) = delete;
  LearnerState& operator=(const LearnerState&) = delete;
  ~LearnerState();

  [[nodiscard]] std::size_t features() const { return statistics_->features(); }
  [[nodiscard]] std::size_t classes() const { return statistics_->classes(); }
  [[nodiscard]] const Options& options() const { return options_; }

  /// The holder of a copy of this pointer keeps these very numbers, and must not change them.
  const std::shared_ptr<Statistics>& statistics();

  // If one of these throws, nothing changed.

  void update(const Batch& batch, const Execution& execution);

  [[nodiscard]] bool must_form_scatters() const;
  template <class T>
  void learn(const T* x, std::int32_t class_index, double weight);

  const Solution& solution(const Execution& execution);
  [[nodiscard]] bool must_solve() { return !solved_ && !is_following(); }
  template <class T>
  Status predict(const T* x, std::int32_t* out);
  template <class T>
  Status posterior(const T* x, double* out);

 private:
  /// Whether the live model is that of the rows so far, once it has caught up with them.
  bool is_following();
  template <class T>
  const double* load(const T* x);
  /// Scores with the solution, or with what stands in for it while just one class has rows.
  template <class Score>
  Status with_model(const Score& score);

  std::shared_ptr<Statistics> statistics_;
  Options options_;
  double survival_;  // of a weight, per row

  // Only learning row by row needs these.
  std::unique_ptr<RowAdder> adder_;
  Buffer row_;
  bool settled_ = true;  // no row waits in the adder

  // Outdated results are marked and not freed, which would be no safer in a step than allocating.
  std::unique_ptr<Solution> solution_;
  std::unique_ptr<LiveModel> live_;
  bool solved_ = false;
  bool following_ = false;
};

}  // namespace discriminant::detail
