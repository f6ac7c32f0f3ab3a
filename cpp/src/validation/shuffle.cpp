#include "validation/shuffle.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace discriminant::detail {
namespace {

/// SplitMix64 (Steele, Lea and Flood, 2014): a counter, and a mixing of its bits.
std::uint64_t next_random(std::uint64_t& counter) {
  std::uint64_t bits = counter += 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

std::size_t random_below(std::size_t bound, std::uint64_t& counter) {
  const double uniform =
      static_cast<double>(static_cast<std::int64_t>(next_random(counter) >> 12U)) * 0x1p-52;
  return static_cast<std::size_t>(static_cast<std::int64_t>(uniform * static_cast<double>(bound)));
}

}  // namespace

Shuffler::Shuffler(const std::int32_t* labels, const std::int32_t* blocks, std::size_t rows,
                   std::uint64_t seed)
    : labels_(labels), rows_(rows), seed_(seed) {
  std::vector<std::size_t> sorted(rows);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::sort(sorted.begin(), sorted.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(blocks[a], a) < std::pair(blocks[b], b);
  });
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(),
                                  [&](std::size_t i) { return blocks[i] != blocks[*first]; });
    if (std::any_of(first, end, [&](std::size_t i) { return labels[i] != labels[*first]; })) {
      order_.insert(order_.end(), first, end);
      ends_.push_back(order_.size());
    }
    first = end;
  }
}

void Shuffler::shuffle(std::uint64_t number, std::vector<std::int32_t>& out) const {
  out.assign(labels_, labels_ + rows_);
  std::uint64_t counter = seed_ + number;
  counter = next_random(counter);
  std::size_t first = 0;
  for (const std::size_t end : ends_) {
    for (std::size_t i = first + 1; i < end; ++i) {
      std::swap(out[order_[i]], out[order_[first + random_below(i - first + 1, counter)]]);
    }
    first = end;
  }
}

}  // namespace discriminant::detail
