#pragma once

#include <cstdint>

namespace discriminant::detail {

/// SplitMix64 (Steele, Lea and Flood, 2014): a counter, and a mixing of its bits.
inline std::uint64_t next_random(std::uint64_t& counter) {
  std::uint64_t bits = counter += 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// Random bits that depend only on these two numbers.
inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t number) {
  std::uint64_t counter = next_random(seed) + number;
  return next_random(counter);
}

}  // namespace discriminant::detail
