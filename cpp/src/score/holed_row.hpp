#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "score/scorer.hpp"

namespace discriminant::detail {

/// One row under the marginal of its cells that are not NaN, for a scorer that has a `HoleLayout`.
/// Its scratch space is on the stack while that suffices. Values may overflow.
class HoledRow {
 public:
  /// Without a runner, long work is done on this thread and cannot be interrupted.
  HoledRow(const Scorer& scorer, const Table& rows, std::size_t i, TaskRunner* runner);
  HoledRow(const HoledRow&) = delete;
  HoledRow& operator=(const HoledRow&) = delete;
  ~HoledRow() = default;

  // These give a value for each class, in space that the next call overwrites.

  /// Up to a term that the classes share. No other call may come before it.
  double* log_likelihoods();
  double* log_densities();
  double* distances();

  double distance(std::size_t k);
  /// The row less the layout's centre, with each hole's mean under the mixture. Only for a shared
  /// covariance. Null if the scores overflow.
  const double* expected();

 private:
  double* take(std::size_t count) {
    count = padded(count);
    if (taken_ + count > stack_.size()) return take_from_heap(count);
    return stack_.data() + std::exchange(taken_, taken_ + count);
  }
  double* take_from_heap(std::size_t count);
  void centre_on(const double* centre, const double* remainder);
  TaskRunner& runner();
  /// Prepares the marginal of class k's covariance.
  void factor(std::size_t k, bool wants_linear = false);
  /// Of the residuals about class k's mean, where there is no `block_`.
  double marginal_distance(std::size_t k);
  /// These two are false where the linear scores would cancel, or cost more than distances.
  bool score_linearly();
  bool score_linearly_in_low_rank();

  const Scorer& scorer_;
  const Gaussians& gaussians_;
  const HoleLayout& layout_;
  std::size_t features_;
  std::size_t classes_;
  const Table& rows_;
  std::size_t position_;  // in `rows_`
  TaskRunner* runner_;
  std::optional<TaskRunner> own_runner_;

  alignas(64) std::array<double, 4096> stack_;
  std::size_t taken_ = 0;
  std::vector<Buffer> heap_;

  Table row_;  // dense, and of doubles
  double* residuals_;
  double* values_;
  double* block_space_ = nullptr;
  Holes holes_;
  std::optional<std::size_t> factored_;
  // One of these two is that covariance's marginal.
  std::optional<HoleBlock> block_;
  std::shared_ptr<const Marginal> marginal_;
  VectorXd stack_about_centre_;  // once known, where the marginal has `mean_stacks`
};

}  // namespace discriminant::detail
