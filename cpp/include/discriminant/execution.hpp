#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "discriminant/abi.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// The threads and the interrupt check of a long call. No result depends on them.
struct Execution {
  /// The most threads to use, counting the caller; 0 means `default_threads()`.
  std::size_t threads = 0;
  /// Polled on the calling thread about ten times a second; true ends the call with `Interrupted`.
  std::function<bool()> interrupted;
};

/// Told how many of a long call's steps are done: at the start, about ten times a second, and at
/// the end. It runs on the calling thread, and an exception from it ends the call.
using Progress = std::function<void(std::size_t done, std::size_t total)>;

/// The CPUs that this process may run on, capped by its cgroup's quota and by `OMP_NUM_THREADS`.
std::size_t default_threads();

/// The instruction set of the kernels in use: "baseline", "avx2" or "avx512". It is chosen once, as
/// the widest that the CPU supports, capped by the environment variable `DISCRIMINANT_ISA`. Throws
/// `InputError` if that variable has any other value.
std::string active_kernel();

/// The kernels that this CPU can run, narrowest first.
std::vector<std::string> available_kernels();

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
