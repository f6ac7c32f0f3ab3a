#pragma once

// Parallel loops that can be interrupted, and the thread pool that runs them.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "discriminant/execution.hpp"

namespace discriminant::detail {

/// Work that pool threads can join. Each calls `help` and then `leave`.
class Job {
 public:
  virtual void help() noexcept = 0;
  /// The thread's last access to the job, which may be destroyed right afterwards.
  virtual void leave() noexcept = 0;

 protected:
  ~Job() = default;
};

/// Spins until `ready()`, for a few times as long as it takes to start or wake a thread. False on
/// timeout.
template <class Ready>
bool spin_until(const Ready& ready) {
  if (ready()) return true;
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!ready()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

/// One slot of the thread pool. A thread spins briefly after its job, so that calls in quick
/// succession do not each pay to start threads. It then exits, so an idle process has no extra
/// threads.
class alignas(64) PoolThread {
 public:
  static constexpr std::size_t max_threads = 256;

  /// Offers the job to an idle thread or a new one. Null if no thread is available.
  static PoolThread* offer(Job& job) noexcept;
  /// Cancels the offer. True if the thread had not started the job, and now never will.
  bool withdraw(Job& job) noexcept;

 private:
  static void reset_after_fork() noexcept;
  bool try_transition(const void* from, void* to) noexcept;
  void worker_loop() noexcept;

  /// Null if this slot has no thread. Otherwise the idle marker, the busy marker, or the offered
  /// job.
  std::atomic<void*> state_{nullptr};
};

/// A parallel for loop over the tasks of one library call, which also polls for an interrupt.
class TaskRunner final : private Job {
 public:
  using Task = std::function<void(std::size_t worker, std::size_t task)>;

  explicit TaskRunner(const Execution& execution);

  /// How many workers to give this many tasks.
  [[nodiscard]] std::size_t workers_for(std::size_t tasks) const;

  /// Calls `work(worker, task)` for tasks [0, tasks), started in order, on up to `workers` threads
  /// including the caller. The first exception stops the remaining tasks and is rethrown here. A
  /// call from inside a parallel task runs serially.
  template <class Work>
  // NOLINTNEXTLINE(misc-no-recursion): a task may itself run tasks
  void run(std::size_t tasks, std::size_t workers, const Work& work) {
    if (workers > 1 && work_ == nullptr) return run_in_parallel(tasks, workers, std::cref(work));
    for (std::size_t task = 0; task < tasks; ++task) {
      checkpoint();
      work(std::size_t{0}, task);
    }
  }

  /// Throws `Interrupted` after an interrupt, or if another task has failed. Long loops call this
  /// every few milliseconds, from any worker.
  void checkpoint();

 private:
  using Clock = std::chrono::steady_clock;

  void run_in_parallel(std::size_t tasks, std::size_t workers, const Task& work);
  void help() noexcept override;
  void leave() noexcept override;
  void run_tasks(std::size_t worker) noexcept;
  void wait_until(const std::function<bool()>& ready);
  void fail(std::exception_ptr error);

  const Execution& execution_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point last_poll_ = Clock::now();
  mutable std::size_t threads_ = 0;  // 0 until it is needed

  std::size_t tasks_ = 0;
  const Task* work_ = nullptr;
  std::atomic<std::size_t> next_task_{0};
  std::atomic<std::size_t> next_worker_{0};
  std::atomic<bool> failed_{false};
  std::mutex mutex_;  // held to change the members below
  std::condition_variable changed_;
  std::atomic<std::size_t> finished_helpers_{0};
  std::exception_ptr error_;
};

/// Runs tasks that can themselves use threads, such as whole fits. Many small tasks run
/// concurrently with one thread each. Otherwise they run one after another, each with all the
/// threads.
class NestedRunner {
 public:
  using Task = std::function<void(std::size_t task, const Execution& execution)>;

  explicit NestedRunner(const Execution& execution);
  NestedRunner(const NestedRunner&) = delete;
  NestedRunner& operator=(const NestedRunner&) = delete;
  ~NestedRunner() = default;

  /// `bytes_each` estimates one task's memory. If several tasks throw an input error, the one with
  /// the lowest index is rethrown, so the message does not depend on timing.
  void run(std::size_t tasks, double bytes_each, const Task& work);

 private:
  TaskRunner runner_;
  Execution all_threads_;
  Execution one_thread_;
};

/// Calls `work(first, count)` for consecutive chunks of [0, total), and checks for an interrupt
/// before each. It is for serial passes over arrays that may be gigabytes long.
template <class Work>
void for_each_chunk(std::size_t total, TaskRunner& runner, const Work& work) {
  constexpr std::size_t chunk = std::size_t{1} << 20U;
  for (std::size_t first = 0; first < total; first += chunk) {
    runner.checkpoint();
    work(first, std::min(chunk, total - first));
  }
}

/// A vector or string of zeros, filled in interruptible chunks.
template <class Vector>
Vector zeros(std::size_t size, TaskRunner& runner) {
  Vector values;
  values.reserve(size);
  for_each_chunk(size, runner,
                 [&](std::size_t first, std::size_t count) { values.resize(first + count); });
  return values;
}

/// Merges the results of numbered tasks in a fixed binary tree, so that the rounding does not
/// depend on which task finishes first. No thread waits: whichever of two siblings finishes later
/// merges them, and continues up the tree.
template <class Result>
class MergeTree {
 public:
  using Owned = std::unique_ptr<Result>;

  explicit MergeTree(std::size_t tasks) : tasks_(tasks) {}

  /// `merge(earlier, later)` adds the second to the first. Returns a result that is no longer
  /// needed, for reuse, or null.
  template <class Merge>
  Owned add(std::size_t task, Owned result, const Merge& merge) {
    Owned spare;
    for (std::size_t span = 1; span < tasks_; span *= 2) {
      const std::size_t middle = (task / (2 * span) * 2 * span) + span;
      if (middle >= tasks_) continue;
      Owned sibling = exchange(middle, result);
      if (!sibling) return spare;
      if (task >= middle) result.swap(sibling);
      merge(*result, *sibling);
      spare = std::move(sibling);
    }
    total_ = std::move(result);
    return spare;
  }

  /// The merged result. Call it only after every task has been added.
  Owned total() && { return std::move(total_); }

 private:
  /// Takes the sibling's result if it is already waiting at this node. Otherwise leaves `own` there
  /// and returns null.
  Owned exchange(std::size_t middle, Owned& own) {
    const std::scoped_lock lock(mutex_);
    if (auto waiting = waiting_.extract(middle)) return std::move(waiting.mapped());
    waiting_.emplace(middle, std::move(own));
    return nullptr;
  }

  std::size_t tasks_;
  std::mutex mutex_;
  std::map<std::size_t, Owned> waiting_;
  Owned total_;
};

/// For copy-on-write: whether the object may be changed in place. `use_count` is a relaxed load, so
/// the fence is needed to order the change after the reads of a thread that has just released its
/// copy.
template <class T>
bool is_sole_owner(const std::shared_ptr<T>& pointer) {
  if (pointer.use_count() != 1) return false;
#ifndef __SANITIZE_THREAD__  // ThreadSanitizer does not support fences
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
  return true;
}

}  // namespace discriminant::detail
