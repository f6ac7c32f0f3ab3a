#pragma once

// One row with NaN in it.

#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

/// A bit for each lane that is NaN.
DISCRIMINANT_INLINE std::uint64_t nan_lanes(Vector v) {
#if defined(__AVX512F__)
  return _mm512_cmp_pd_mask(v, v, _CMP_UNORD_Q);
#elif defined(__AVX2__)
  return static_cast<unsigned>(_mm256_movemask_pd(_mm256_cmp_pd(v, v, _CMP_UNORD_Q)));
#else
  return (__builtin_isnan(v[0]) ? 1U : 0U) | (__builtin_isnan(v[1]) ? 2U : 0U);
#endif
}

size_t centre_holed_row(const void* row, const double* centre, size_t features, double* residuals,
                        std::uint32_t* holes) {
  constexpr size_t word = 64;
  const auto* cells = static_cast<const char*>(row);
  const FirstCells<double> last(((features - 1) % lanes) + 1);
  size_t count = 0;
  for (size_t first = 0; first < features; first += word) {
    std::uint64_t missing = 0;
    for (size_t j = first; j < smaller(first + word, features); j += lanes) {
      const char* at = cells + (j * sizeof(double));
      const Vector r = (j + lanes <= features ? read<Vector>(at) : last(at)) - load(centre + j);
      missing |= nan_lanes(r) << (j - first);
      store(residuals + j, r == r ? r : Vector{});  // NOLINT(misc-redundant-expression)
    }
    for (; missing != 0; missing &= missing - 1) {
      holes[count++] =
          static_cast<std::uint32_t>(first) + static_cast<std::uint32_t>(__builtin_ctzll(missing));
    }
  }
  return count;
}

// With the holes at the centre, y = L^-1 w_M for a class's coefficients w, and h = L^-1 (P r)_M,
// the marginal's linear score exceeds the whole model's by (y / 2 - h)' D^-1 y.
void score_holed_row(const HoledLinear& shared, double* values) {
  const HoledLinear row = shared;  // a copy cannot alias the output
  const bool coupled = row.factor != nullptr;
  double* h = row.scratch + (coupled ? row.count * lanes : 0);
  const double* lower = row.factor;
  for (size_t a = 0; coupled && a < row.count; lower += ++a) {
    const double* column = row.inverse + (row.holes[a] * row.inverse_stride);
    Vector sum{};
    for (size_t j = 0; j < row.features; j += lanes)
      sum += load(column + j) * load(row.residuals + j);
    double pull = sum_lanes(sum);
    for (size_t b = 0; b < a; ++b) pull -= lower[b] * h[b];
    h[a] = pull;
  }
  for (size_t k = 0; k < row.classes; k += lanes) {
    constexpr size_t chains = 4;
    const auto coefficients = [&](size_t j) { return load(row.linear + (j * row.stride) + k); };
    Vector sums[chains] = {coefficients(row.features)};
    size_t j = 0;
    for (; j + chains <= row.features; j += chains) {
      DISCRIMINANT_UNROLL
      for (size_t c = 0; c < chains; ++c) sums[c] += coefficients(j + c) * row.residuals[j + c];
    }
    for (; j < row.features; ++j) sums[0] += coefficients(j) * row.residuals[j];
    Vector total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    lower = row.factor;
    for (size_t a = 0; a < row.count; ++a) {
      Vector y = coefficients(row.holes[a]) * row.deviations[row.holes[a]];
      if (!coupled) {
        total += 0.5 * y * y;
        continue;
      }
      for (size_t b = 0; b < a; ++b) y -= lower[b] * load(row.scratch + (b * lanes));
      store(row.scratch + (a * lanes), y);
      total += ((0.5 * y) - h[a]) * (y * lower[a]);
      lower += a + 1;
    }
    store(values + k, total);
  }
}

}  // namespace
}  // namespace discriminant::detail
