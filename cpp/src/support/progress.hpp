#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "discriminant/execution.hpp"

namespace discriminant::detail {

/// Counts the finished steps of a long call. Any thread may add to the count. It is reported on the
/// calling thread: at the start, whenever `execution()` is polled for an interrupt, and at the end.
class ProgressMeter {
 public:
  ProgressMeter(const Execution& execution, const Progress& progress, std::size_t total)
      : progress_(progress), total_(total), execution_(execution) {
    if (!progress) return;
    progress(0, total);
    execution_.interrupted = [this, &execution] {
      report();
      return execution.interrupted && execution.interrupted();
    };
  }

  [[nodiscard]] const Execution& execution() const { return execution_; }
  void add(std::size_t steps) { done_.fetch_add(steps, std::memory_order_relaxed); }
  void report() const {
    if (progress_) progress_(std::min(done_.load(), total_ - 1), total_);
  }
  void finish() const {
    if (progress_) progress_(total_, total_);
  }

 private:
  const Progress& progress_;
  std::size_t total_;
  Execution execution_;
  std::atomic<std::size_t> done_{0};
};

}  // namespace discriminant::detail
