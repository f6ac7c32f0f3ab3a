#include "support/parallel.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "support/system.hpp"

namespace discriminant::detail {
namespace {

// The addresses of these two mark a thread's state. Their values are not used.
char idle;
char busy;

std::array<PoolThread, PoolThread::max_threads> pool;

}  // namespace

void PoolThread::reset_after_fork() noexcept {
  for (PoolThread& thread : pool) thread.state_ = nullptr;
}

bool PoolThread::try_transition(const void* from, void* to) noexcept {
  void* expected = state_.load();
  return expected == from && state_.compare_exchange_strong(expected, to);
}

PoolThread* PoolThread::offer(Job& job) noexcept {
  // A forked child inherits none of the threads, so it must reset the pool.
  [[maybe_unused]] static const bool registered = (os::call_after_fork(reset_after_fork), true);
  const auto body = [](void* thread) -> void* {
    static_cast<PoolThread*>(thread)->worker_loop();
    return nullptr;
  };
  for (PoolThread& thread : pool) {
    if (thread.try_transition(&idle, &job)) return &thread;
    if (!thread.try_transition(nullptr, &job)) continue;
    if (os::start_thread(body, &thread)) return &thread;
    thread.state_ = nullptr;
    break;
  }
  return nullptr;
}

bool PoolThread::withdraw(Job& job) noexcept { return try_transition(&job, &idle); }

void PoolThread::worker_loop() noexcept {
  for (;;) {
    if (!spin_until([&] { return state_ != &idle; }) && try_transition(&idle, nullptr)) return;
    void* offered = state_;
    if (offered == &idle || !try_transition(offered, &busy)) continue;
    Job& job = *static_cast<Job*>(offered);
    job.help();
    // Become idle before the caller is released, so that its next call can reuse this thread.
    state_ = &idle;
    job.leave();
  }
}

namespace {

constexpr std::chrono::milliseconds poll_interval{100};

}  // namespace

TaskRunner::TaskRunner(const Execution& execution) : execution_(execution) {}

std::size_t TaskRunner::workers_for(std::size_t tasks) const {
  if (tasks <= 1 || work_ != nullptr) return 1;
  if (threads_ == 0) threads_ = execution_.threads != 0 ? execution_.threads : default_threads();
  return std::min({tasks, threads_, PoolThread::max_threads});
}

void TaskRunner::checkpoint() {
  if (failed_.load(std::memory_order_relaxed)) throw Interrupted();
  if (!execution_.interrupted || std::this_thread::get_id() != caller_) return;
  if (Clock::now() - last_poll_ < poll_interval) return;
  if (execution_.interrupted()) throw Interrupted();
  last_poll_ = Clock::now();
}

void TaskRunner::run_in_parallel(std::size_t tasks, std::size_t workers, const Task& work) {
  tasks_ = tasks;
  work_ = &work;
  next_task_ = 0;
  next_worker_ = 1;
  finished_helpers_ = 0;
  std::vector<PoolThread*> helpers;
  helpers.reserve(workers - 1);
  while (helpers.size() + 1 < workers) {
    PoolThread* helper = PoolThread::offer(*this);
    // If no more threads can start, those that did start share the tasks.
    if (helper == nullptr) break;
    helpers.push_back(helper);
  }
  run_tasks(0);
  std::size_t started = 0;
  for (PoolThread* helper : helpers) started += helper->withdraw(*this) ? 0 : 1;
  if (started > 0) {
    const auto all_done = [&] { return finished_helpers_ == started; };
    try {
      wait_until(all_done);
    } catch (...) {
      fail(std::current_exception());
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, all_done);
  }
  work_ = nullptr;
  if (error_) std::rethrow_exception(error_);
}

void TaskRunner::help() noexcept { run_tasks(next_worker_++); }

void TaskRunner::leave() noexcept {
  const std::scoped_lock lock(mutex_);
  ++finished_helpers_;
  changed_.notify_all();
}

void TaskRunner::run_tasks(std::size_t worker) noexcept {
  try {
    for (std::size_t task = next_task_++; task < tasks_; task = next_task_++) {
      checkpoint();
      (*work_)(worker, task);
    }
  } catch (...) {
    fail(std::current_exception());
  }
}

void TaskRunner::wait_until(const std::function<bool()>& ready) {
  if (spin_until(ready)) return;
  for (;;) {
    checkpoint();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, poll_interval, [&] { return failed_ || ready(); });
    if (ready()) return;
  }
}

void TaskRunner::fail(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  if (!error_) error_ = std::move(error);
  failed_ = true;
  changed_.notify_all();
}

NestedRunner::NestedRunner(const Execution& execution)
    : runner_(execution),
      all_threads_{runner_.workers_for(PoolThread::max_threads),
                   [this] {
                     runner_.checkpoint();
                     return false;
                   }},
      one_thread_{1, all_threads_.interrupted} {}

void NestedRunner::run(std::size_t tasks, double bytes_each, const Task& work) {
  constexpr double max_bytes = 1e9;
  const std::size_t threads = all_threads_.threads;
  const bool concurrent =
      tasks >= 2 * threads && bytes_each * static_cast<double>(threads) <= max_bytes;
  std::mutex mutex;
  std::atomic<std::size_t> first_failed{tasks};
  std::exception_ptr first_error;
  runner_.run(tasks, concurrent ? threads : 1, [&](std::size_t /*worker*/, std::size_t task) {
    if (task > first_failed) return;
    try {
      work(task, concurrent ? one_thread_ : all_threads_);
    } catch (const Diagnosis&) {
      const std::scoped_lock lock(mutex);
      if (task > first_failed) return;
      first_failed = task;
      first_error = std::current_exception();
    }
  });
  if (first_error) std::rethrow_exception(first_error);
}

namespace {

/// The CPU quota, cached for up to a second. It may change while the process runs, but reading it
/// takes longer than a small fit.
std::size_t recent_quota() {
  static std::atomic<std::int64_t> read_at{-1};
  static std::atomic<std::size_t> quota{0};
  const std::int64_t second =
      std::chrono::steady_clock::now().time_since_epoch() / std::chrono::seconds(1);
  if (read_at != second) {
    quota = cpu_quota("").value_or(SIZE_MAX);
    read_at = second;
  }
  return quota;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

std::size_t default_threads() {
  std::size_t threads = os::allowed_cpus();
  if (threads == 0) threads = std::max(1U, std::thread::hardware_concurrency());
  threads = std::min(threads, recent_quota());
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long cap = setting == nullptr ? 0 : std::strtol(setting, nullptr, 10);
  return cap > 0 ? std::min(threads, static_cast<std::size_t>(cap)) : threads;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
