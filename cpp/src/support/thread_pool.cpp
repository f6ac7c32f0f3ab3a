#include "support/thread_pool.hpp"

#include <array>

#include "support/system.hpp"

namespace discriminant::detail {
namespace {

// Only their addresses matter.
char idle;
char busy;

std::array<PoolThread, PoolThread::most> pool;

}  // namespace

void PoolThread::forget_all() noexcept {
  for (PoolThread& thread : pool) thread.state_ = nullptr;
}

bool PoolThread::change(const void* from, void* to) noexcept {
  void* expected = state_.load();
  return expected == from && state_.compare_exchange_strong(expected, to);
}

PoolThread* PoolThread::offer(Job& job) noexcept {
  // The child of a fork has none of the threads.
  [[maybe_unused]] static const bool registered = (os::call_after_fork(forget_all), true);
  const auto body = [](void* thread) -> void* {
    static_cast<PoolThread*>(thread)->live();
    return nullptr;
  };
  for (PoolThread& thread : pool) {
    if (thread.change(&idle, &job)) return &thread;
    if (!thread.change(nullptr, &job)) continue;
    if (os::start_thread(body, &thread)) return &thread;
    thread.state_ = nullptr;
    break;
  }
  return nullptr;
}

bool PoolThread::withdraw(Job& job) noexcept { return change(&job, &idle); }

void PoolThread::live() noexcept {
  for (;;) {
    if (!spin_until([&] { return state_ != &idle; }) && change(&idle, nullptr)) return;
    void* offered = state_;
    if (offered == &idle || !change(offered, &busy)) continue;
    Job& job = *static_cast<Job*>(offered);
    job.help();
    state_ = &idle;  // before the caller can go on, so that its next call finds this thread
    job.leave();
  }
}

}  // namespace discriminant::detail
