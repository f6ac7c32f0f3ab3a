#pragma once

// From class scores to a choice or to posteriors.

#include "kernels/rule.hpp"
#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

constexpr double minus_infinity = -__builtin_inf();

/// exp(x) for x <= 0, to about one unit in the last place. Results that would be subnormal, and
/// so a hundred times slower, are zero.
DISCRIMINANT_INLINE Vector exp_nonpositive(Vector x) {
  constexpr double lowest = -708;
  constexpr double log2_e = 0x1.71547652b82fep+0;
  constexpr double ln2_high = 0x1.62e42fee00000p-1;  // n * ln2_high is exact
  constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  constexpr double rounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  constexpr int degree = 13;            // (ln(2) / 2)^14 / 14! < 2^-57
  using Bits = std::uint64_t __attribute__((vector_size(lanes * 8)));

  const Vector clamped = larger(x, splat(lowest));
  const Vector shifted = (clamped * log2_e) + rounder;
  const Vector n = shifted - rounder;
  const Vector r = (clamped - (n * ln2_high)) - (n * ln2_low);
  double factorial = 6227020800;  // degree!
  Vector series = splat(1 / factorial);
  DISCRIMINANT_UNROLL
  for (int term = degree; term > 0; --term) {
    factorial /= term;
    series = (series * r) + (1 / factorial);
  }
  const auto scaled = same_bits<Vector>(same_bits<Bits>(series) + (same_bits<Bits>(shifted) << 52));
  return x < lowest ? Vector{} : scaled;
}

/// Reads class k's values for one SIMD vector of a tile's rows.
struct TileValues {
  const double* first;
  DISCRIMINANT_INLINE Vector operator()(size_t k) const { return load(first + (k * tile_rows)); }
};

DISCRIMINANT_INLINE Vector class_score(const Rule& rule, const double* values, size_t k) {
  return score_of(rule, TileValues{values}(k), k);
}

void decision_function_tile(const Rule& rule, double* values) {
  for (double* part = values; part < values + tile_rows; part += lanes) {
    if (rule.classes == 2) {
      store(part, log_odds(rule, TileValues{part}));
      continue;
    }
    for (size_t k = 0; k < rule.classes; ++k)
      store(part + (k * tile_rows), class_score(rule, part, k));
  }
}

void normalize_tile(const Rule& rule, Normalized form, double* values) {
  const bool logarithms = form != Normalized::posterior;
  for (double* part = values; part < values + tile_rows; part += lanes) {
    const auto best = find_arg_max<Vector, Integers>(rule, TileValues{part});
    // The best class's term, exp(0) = 1, stays out of the sum, so that log1p gives its log
    // posterior to full relative precision.
    Vector others{};
    for (size_t k = 0; k < rule.classes; ++k) {
      const Vector deficit = class_score(rule, part, k) - best.score;
      const Vector odds = exp_nonpositive(deficit);
      others += best.index == static_cast<std::int64_t>(k) ? Vector{} : odds;
      store(part + (k * tile_rows), logarithms ? deficit : odds);
    }
    Vector normalizer = 1 / (1 + others);
    if (logarithms) {
      for (size_t i = 0; i < lanes; ++i) normalizer[i] = __builtin_log1p(others[i]);
    }
    if (form == Normalized::log_total) {
      store(part, best.score + normalizer);
      continue;
    }
    for (size_t k = 0; k < rule.classes; ++k) {
      const Vector value = load(part + (k * tile_rows));
      store(part + (k * tile_rows), logarithms ? value - normalizer : value * normalizer);
    }
  }
}

void choose_tiles(const Rule& shared, size_t tiles, double* values, std::int32_t* classes) {
  using Int32s = std::int32_t __attribute__((vector_size(lanes * 4)));
  const Rule rule = shared;  // a copy cannot alias the output
  for (; tiles > 0; --tiles, values += rule.classes * tile_rows, classes += tile_rows) {
    if (rule.choice == Choice::cheapest) normalize_tile(shared, Normalized::posterior, values);
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < tile_rows; i += lanes) {
      const Integers index = choose<Vector, Integers>(rule, TileValues{values + i});
      const auto indices = __builtin_convertvector(index, Int32s);
      __builtin_memcpy(classes + i, &indices, sizeof indices);
    }
  }
}

void normalize_row(const Rule& rule, double* values) {
  const size_t classes = rule.classes;
  double highest = minus_infinity;
  for (size_t k = 0; k < classes; ++k) {
    values[k] = score_of(rule, values[k], k);
    highest = values[k] > highest ? values[k] : highest;
  }
  Vector total{};
  for (size_t k = 0; k < classes; k += lanes) {
    Vector part{};
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < lanes; ++i) part[i] = k + i < classes ? values[k + i] : minus_infinity;
    part = exp_nonpositive(part - highest);
    total += part;
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < lanes; ++i) {
      if (k + i < classes) values[k + i] = part[i];
    }
  }
  const double normalizer = 1 / sum_lanes(total);
  for (size_t k = 0; k < classes; ++k) values[k] *= normalizer;
}

}  // namespace
}  // namespace discriminant::detail
