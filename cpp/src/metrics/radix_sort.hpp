#pragma once

// Sorts scores by radix. Each becomes an integer key, whose ascending order is the descending order
// of the scores.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "support/parallel.hpp"

namespace discriminant::detail {

/// Flips every bit except the sign if the double is non-negative, and leaves a negative one
/// unchanged. It is its own inverse.
inline std::uint64_t flip_order(std::uint64_t bits) { return bits ^ (((bits >> 63U) - 1) >> 1U); }

inline std::uint64_t key_of(double score) {
  const double canonical = score + 0.0;  // -0 ties with +0
  std::uint64_t bits = 0;
  std::memcpy(&bits, &canonical, sizeof bits);
  return flip_order(bits);
}

inline double score_of(std::uint64_t key) {
  const std::uint64_t bits = flip_order(key);
  double score = 0;
  std::memcpy(&score, &bits, sizeof score);
  return score;
}

struct Unweighted {
  static Unweighted of(double score, double /*weight*/) { return {key_of(score)}; }
  std::uint64_t key;
  static constexpr double weight = 1;
};

struct Weighted {
  static Weighted of(double score, double weight) { return {key_of(score), weight}; }
  std::uint64_t key;
  double weight;
};

/// A most-significant-digit radix sort of items by their member `std::uint64_t key`. Each level
/// takes its digit from the range that its keys actually span, so clustered keys waste no passes.
template <class Item>
class RadixSort {
 public:
  static void sort(std::vector<Item>& items, std::vector<Item>& spare, TaskRunner& runner) {
    spare.resize(std::max(spare.size(), items.size()));
    RadixSort(runner).sort_range(items.data(), spare.data(), items.size(), false, true);
  }

  static void sort_on_one_thread(std::vector<Item>& items, std::vector<Item>& spare,
                                 TaskRunner& runner) {
    spare.resize(std::max(spare.size(), items.size()));
    RadixSort(runner).sort_range(items.data(), spare.data(), items.size(), false, false);
  }

 private:
  static constexpr std::size_t few = 24;
  static constexpr std::size_t many = 65'536;
  // Bits per digit for a long range, few enough for the buckets' write positions to stay in the
  // cache.
  static constexpr unsigned max_bits = 11;
  // Bits per digit for a range that fits in the cache.
  static constexpr unsigned max_cached_bits = 16;

  explicit RadixSort(TaskRunner& runner) : runner_(runner) {}

  static unsigned bit_width(std::uint64_t nonzero) {
    return 64 - static_cast<unsigned>(__builtin_clzll(nonzero));
  }

  static void insertion_sort(const Item* from, Item* to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const Item item = from[i];
      std::size_t place = i;
      for (; place > 0 && to[place - 1].key > item.key; --place) to[place] = to[place - 1];
      to[place] = item;
    }
  }

  /// Leaves the sorted items in `spare` if `into_spare`, else in `items`.
  // NOLINTNEXTLINE(misc-no-recursion): each level consumes at least four of a key's 64 bits
  void sort_range(Item* items, Item* spare, std::size_t count, bool into_spare, bool outermost) {
    Item* result = into_spare ? spare : items;
    if (count <= few) return insertion_sort(items, result, count);
    if (count > many) runner_.checkpoint();
    std::uint64_t lowest = items[0].key;
    std::uint64_t highest = lowest;
    for (std::size_t i = 0; i < count; ++i) {
      lowest = std::min(lowest, items[i].key);
      highest = std::max(highest, items[i].key);
    }
    if (lowest == highest) return insertion_sort(items, result, count);

    const unsigned span = bit_width(highest - lowest);
    const unsigned shift =
        span - std::min({span, count > many ? max_bits : max_cached_bits, bit_width(count)});
    const auto digit = [=](const Item& item) { return (item.key - lowest) >> shift; };
    std::vector<std::size_t> ends(((highest - lowest) >> shift) + 2);
    for (std::size_t i = 0; i < count; ++i) ++ends[digit(items[i]) + 1];
    const std::size_t largest = *std::max_element(ends.begin(), ends.end());
    for (std::size_t b = 1; b < ends.size(); ++b) ends[b] += ends[b - 1];
    for (std::size_t i = 0; i < count; ++i) spare[ends[digit(items[i])]++] = items[i];
    // Small buckets leave the range nearly sorted.
    if (largest <= few) return insertion_sort(spare, result, count);

    const std::size_t buckets = ends.size() - 1;
    // NOLINTNEXTLINE(misc-no-recursion)
    const auto sort_bucket = [&](std::size_t /*worker*/, std::size_t b) {
      const std::size_t begin = b == 0 ? 0 : ends[b - 1];
      sort_range(spare + begin, items + begin, ends[b] - begin, !into_spare, false);
    };
    if (outermost && count > many)
      return runner_.run(buckets, runner_.workers_for(count / many), sort_bucket);
    for (std::size_t b = 0; b < buckets; ++b) sort_bucket(0, b);
  }

  TaskRunner& runner_;
};

}  // namespace discriminant::detail
