// How many threads a call gets by default.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "discriminant/execution.hpp"
#include "support/cpu_quota.hpp"
#include "support/system.hpp"

namespace discriminant::detail {
namespace {

/// A quota may change while the process runs, but reading it takes longer than a small call.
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
