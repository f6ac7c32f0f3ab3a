#pragma once

#include <cstddef>
#include <functional>

#include "discriminant/execution.hpp"
#include "support/task_runner.hpp"

namespace discriminant::detail {

/// Runs tasks that make calls of their own, such as fits: side by side if they are many, and
/// otherwise one after another with all the threads.
class CallRunner {
 public:
  using Task = std::function<void(std::size_t task, const Execution& execution)>;

  explicit CallRunner(const Execution& execution);
  CallRunner(const CallRunner&) = delete;
  CallRunner& operator=(const CallRunner&) = delete;
  ~CallRunner() = default;

  /// Of the tasks that refuse their input, the first has its error rethrown, whichever was quicker.
  void run(std::size_t tasks, double bytes_each, const Task& work);

 private:
  TaskRunner runner_;
  Execution all_threads_;
  Execution one_thread_;
};

}  // namespace discriminant::detail
