#include "support/call_runner.hpp"

#include <atomic>
#include <exception>
#include <mutex>

#include "discriminant/errors.hpp"

namespace discriminant::detail {

CallRunner::CallRunner(const Execution& execution)
    : runner_(execution),
      all_threads_{runner_.workers_for(PoolThread::most),
                   [this] {
                     runner_.checkpoint();
                     return false;
                   }},
      one_thread_{1, all_threads_.interrupted} {}

void CallRunner::run(std::size_t tasks, double bytes_each, const Task& work) {
  constexpr double most_bytes = 1e9;
  const std::size_t threads = all_threads_.threads;
  const bool side_by_side =
      tasks >= 2 * threads && bytes_each * static_cast<double>(threads) <= most_bytes;
  std::mutex mutex;
  std::atomic<std::size_t> refused{tasks};
  std::exception_ptr refusal;
  runner_.run(tasks, side_by_side ? threads : 1, [&](std::size_t /*worker*/, std::size_t task) {
    if (task > refused) return;
    try {
      work(task, side_by_side ? one_thread_ : all_threads_);
    } catch (const Diagnosis&) {
      const std::scoped_lock lock(mutex);
      if (task > refused) return;
      refused = task;
      refusal = std::current_exception();
    }
  });
  if (refusal) std::rethrow_exception(refusal);
}

}  // namespace discriminant::detail
