#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "kernels/kernels.hpp"

namespace discriminant::detail {

/// Asks the system to back a large allocation with huge pages, so that filling it causes far fewer
/// page faults.
void prefer_large_pages(void* data, std::size_t bytes);

template <class T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  CacheAligned() = default;
  template <class U>
  explicit CacheAligned(const CacheAligned<U>& /*other*/) {}

  T* allocate(std::size_t n) {
    void* data = ::operator new(n * sizeof(T), alignment);
    prefer_large_pages(data, n * sizeof(T));
    return static_cast<T*>(data);
  }
  void deallocate(T* data, std::size_t /*n*/) { ::operator delete(data, alignment); }
  bool operator==(const CacheAligned& /*other*/) const { return true; }
  bool operator!=(const CacheAligned& /*other*/) const { return false; }
};

/// Memory for the kernels: zeroed, and aligned so that no vector straddles two cache lines.
using Buffer = std::vector<double, CacheAligned<double>>;
using Float32Buffer = std::vector<float, CacheAligned<float>>;

/// Rounds n up to a multiple of `panel`, the number of doubles that the kernels process together.
constexpr std::size_t padded(std::size_t n) { return (n + panel - 1) / panel * panel; }

/// The stride for rows of `features` doubles. Long rows span an odd number of cache lines, since
/// otherwise the values of one column would all map to a few cache sets.
constexpr std::size_t row_stride(std::size_t features) {
  return features < 8 * panel ? padded(features) : padded(features) | panel;
}

}  // namespace discriminant::detail
