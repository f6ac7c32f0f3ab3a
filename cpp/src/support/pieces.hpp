#pragma once

// Passes over memory that may be gigabytes long, with a look for an interrupt between pieces.

#include <algorithm>
#include <cstddef>

#include "support/task_runner.hpp"

namespace discriminant::detail {

/// Calls `work(first, count)` for consecutive pieces of [0, total).
template <class Work>
void in_pieces(std::size_t total, TaskRunner& runner, const Work& work) {
  constexpr std::size_t piece = std::size_t{1} << 20U;
  for (std::size_t first = 0; first < total; first += piece) {
    runner.checkpoint();
    work(first, std::min(piece, total - first));
  }
}

/// A vector or string of zeros.
template <class Vector>
Vector zeros(std::size_t size, TaskRunner& runner) {
  Vector values;
  values.reserve(size);
  in_pieces(size, runner,
            [&](std::size_t first, std::size_t count) { values.resize(first + count); });
  return values;
}

}  // namespace discriminant::detail
