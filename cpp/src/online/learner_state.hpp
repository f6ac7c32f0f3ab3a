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

/// The statistics of a batch, whose earlier rows weigh less if the options have a half-life.
Statistics gather(const Batch& batch, std::size_t classes, Scatter scatter, const Options& options,
                  const Execution& execution);

/// The rows, with weight or without, by which earlier ones have aged.
struct Elapsed {
  std::size_t rows;
  /// Needed only for `Options::class_forgetting`.
  std::vector<std::size_t> by_class = {};
};

/// The state behind a `Learner`, whose header gives the contracts. Every Python estimator that has
/// statistics holds one too, and uses what `Learner` does not offer: sharing them without a copy,
/// and going on with other classes or options.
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

  /// A learner of these rows and some later ones, under new options. It takes over what `gather`
  /// made of the later rows. If the classes have changed, `sources` holds for each the earlier
  /// class that it continues, as for `Statistics::select`.
  std::unique_ptr<LearnerState> continued(std::shared_ptr<Statistics> later, const Elapsed& elapsed,
                                          const Options& options,
                                          const std::optional<std::vector<std::size_t>>& sources,
                                          const Execution& execution);

  // If one of these throws, nothing changed.

  void update(const Batch& batch, const Execution& execution);

  /// Whether the next row turns held rows into matrices. That takes long, and unlike `update`,
  /// `learn` cannot be interrupted.
  [[nodiscard]] bool must_form_scatters() const;
  template <class T>
  void learn(const T* x, std::int32_t class_index);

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
