#pragma once

#include <atomic>
#include <memory>

namespace discriminant::detail {

/// Whether the object may be changed in place. The count alone would not order that after the
/// reads of another thread that has just let go.
template <class T>
bool is_sole_owner(const std::shared_ptr<T>& pointer) {
  if (pointer.use_count() != 1) return false;
#ifndef __SANITIZE_THREAD__  // which cannot follow a fence
  std::atomic_thread_fence(std::memory_order_acquire);
#endif
  return true;
}

}  // namespace discriminant::detail
