#pragma once

// The vector type and tile sizes of the instruction set being compiled.
//
// Everything in the kernels has internal linkage and calls no inline function from outside. The
// linker keeps only one copy of a shared inline function, and could give baseline code the copy
// that was compiled for AVX.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/kernels.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define DISCRIMINANT_INLINE inline __attribute__((always_inline))
#define DISCRIMINANT_UNROLL _Pragma("GCC unroll 16")

namespace discriminant::detail {
namespace {

using std::size_t;

// A register tile is `tile_height` by `tile_vectors` accumulators; with its operands it fills the
// register file.
#if defined(__AVX512F__)
constexpr size_t lanes = 8, tile_height = 8, tile_vectors = 3;
#elif defined(__AVX2__)
constexpr size_t lanes = 4, tile_height = 4, tile_vectors = 3;
#else
constexpr size_t lanes = 2, tile_height = 4, tile_vectors = 2;
#endif
constexpr size_t tile_rows = lanes * tile_vectors;
static_assert(tile_rows <= max_tile_rows && panel % tile_height == 0);
constexpr size_t cache_line = 64;
/// Whether a vector fills a cache line. Loops then consume memory so fast that some iterations
/// prefetch twice.
constexpr bool line_wide_vectors = lanes * sizeof(double) == cache_line;

template <class T>
constexpr size_t lanes_of = lanes * sizeof(double) / sizeof(T);
template <class T>
constexpr size_t tile_rows_of = lanes_of<T> * tile_vectors;

template <class T, size_t Width>
struct VectorType {
  using Type __attribute__((vector_size(Width * sizeof(T)))) = T;
};
template <class T, size_t Width = lanes_of<T>>
using VectorOf = typename VectorType<T, Width>::Type;
using Vector = VectorOf<double>;
using Integers = VectorOf<std::int64_t>;
using Lanes = std::make_index_sequence<lanes>;

constexpr size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

template <class To, class From>
DISCRIMINANT_INLINE To same_bits(From from) {
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <class T>
DISCRIMINANT_INLINE T read(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class Real>
DISCRIMINANT_INLINE VectorOf<Real> load(const Real* from) {
  return read<VectorOf<Real>>(from);
}

// Unlike memcpy, a store of these types cannot alias pointers and counters, which then stay in
// registers. Clang lowers the alignment only if the attribute is on the name.
using UnalignedDoubles __attribute__((aligned(8))) = Vector;
using UnalignedFloats __attribute__((aligned(4))) = VectorOf<float>;
static_assert(alignof(UnalignedDoubles) == 8 && alignof(UnalignedFloats) == 4);
DISCRIMINANT_INLINE void store(double* to, Vector value) {
  *reinterpret_cast<UnalignedDoubles*>(to) = value;
}
DISCRIMINANT_INLINE void store(float* to, VectorOf<float> value) {
  *reinterpret_cast<UnalignedFloats*>(to) = value;
}

template <class T, size_t... Lane>
DISCRIMINANT_INLINE Vector widen(const char* from, std::index_sequence<Lane...> /*lanes*/) {
  return Vector{static_cast<double>(read<T>(from + (Lane * sizeof(T))))...};
}

/// Loads adjacent cells of type T as doubles.
template <class T>
DISCRIMINANT_INLINE Vector load_cells(const char* from) {
  if constexpr (sizeof(T) == sizeof(double)) {
    return read<Vector>(from);
  } else {
    return widen<T>(from, Lanes{});
  }
}

/// A masked load: reads the first `count` values of a vector, and gives zeros for the rest without
/// touching their memory.
template <class T>
class FirstCells {
 public:
#if defined(__AVX512F__)
  explicit FirstCells(size_t count) : mask_(static_cast<__mmask8>((1U << count) - 1)) {}
  DISCRIMINANT_INLINE Vector operator()(const char* from) const {
    if constexpr (sizeof(T) == sizeof(double)) return _mm512_maskz_loadu_pd(mask_, from);
    return _mm512_maskz_cvtps_pd(mask_, _mm256_maskz_loadu_ps(mask_, from));
  }

 private:
  __mmask8 mask_;
#elif defined(__AVX2__)
  explicit FirstCells(size_t count)
      : double_mask_(same_bits<__m256i>(Integers{0, 1, 2, 3} < static_cast<std::int64_t>(count))),
        float_mask_(
            _mm_cmpgt_epi32(_mm_set1_epi32(static_cast<int>(count)), _mm_setr_epi32(0, 1, 2, 3))) {}
  DISCRIMINANT_INLINE Vector operator()(const char* from) const {
    if constexpr (sizeof(T) == sizeof(double)) {
      return _mm256_maskload_pd(same_bits<const double*>(from), double_mask_);
    }
    return _mm256_cvtps_pd(_mm_maskload_ps(same_bits<const float*>(from), float_mask_));
  }

 private:
  __m256i double_mask_;
  __m128i float_mask_;
#else
  explicit FirstCells(size_t count) : both_(count == lanes) {}
  DISCRIMINANT_INLINE Vector operator()(const char* from) const {
    return both_ ? load_cells<T>(from) : Vector{static_cast<double>(read<T>(from)), 0};
  }

 private:
  bool both_;
#endif
};

template <class Real>
DISCRIMINANT_INLINE VectorOf<Real> splat(Real value) {
  return value - VectorOf<Real>{};
}
DISCRIMINANT_INLINE Vector larger(Vector a, Vector b) {
#if defined(__AVX512F__)
  return _mm512_maskz_max_pd(0xff, a, b);
#elif defined(__AVX2__)
  return _mm256_max_pd(a, b);
#else
  return a > b ? a : b;
#endif
}
DISCRIMINANT_INLINE Vector magnitude(Vector v) {
  return same_bits<Vector>(same_bits<Integers>(v) & INT64_MAX);
}

/// Of the runs of `Run` lanes in a and b, interleaves the even ones (Odd = 0) or the odd ones.
template <size_t Run, size_t Odd, size_t... Lane>
DISCRIMINANT_INLINE Vector interleave(Vector a, Vector b, std::index_sequence<Lane...> /*lanes*/) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, ((Lane & Run ? lanes + Lane - Run : Lane) + (Odd * Run))...);
#else
  return __builtin_shuffle(a, b,
                           Integers{((Lane & Run ? lanes + Lane - Run : Lane) + Odd * Run)...});
#endif
}

template <size_t Run = 1>
DISCRIMINANT_INLINE void transpose(Vector (&square)[lanes]) {
  if constexpr (Run < lanes) {
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < lanes; ++i) {
      if ((i & Run) != 0) continue;
      const Vector a = square[i];
      const Vector b = square[i | Run];
      square[i] = interleave<Run, 0>(a, b, Lanes{});
      square[i | Run] = interleave<Run, 1>(a, b, Lanes{});
    }
    transpose<Run * 2>(square);
  }
}

template <size_t Run = 1>
DISCRIMINANT_INLINE double sum_lanes(Vector v) {
  if constexpr (Run < lanes) {
    return sum_lanes<Run * 2>(interleave<Run, 0>(v, v, Lanes{}) +
                              interleave<Run, 1>(v, v, Lanes{}));
  } else {
    return v[0];
  }
}

template <class Floats>
DISCRIMINANT_INLINE float sum_lanes(Floats v) {
  DISCRIMINANT_UNROLL
  for (size_t half = sizeof v / sizeof v[0] / 2; half > 0; half /= 2) {
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < half; ++i) v[i] += v[i + half];
  }
  return v[0];
}

template <size_t N>
struct Count {
  static constexpr size_t value = N;
};

/// Calls `body(Count<min(n, Max)>{})` for n >= 1, so that a partial tile also has a compile-time
/// size.
template <size_t Max, class Body>
DISCRIMINANT_INLINE void with_count(size_t n, const Body& body) {
  if constexpr (Max > 1) {
    if (n < Max) return with_count<Max - 1>(n, body);
  }
  body(Count<Max>{});
}

DISCRIMINANT_INLINE void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// Prefetches `bytes` past `start`. The address is computed as an integer, since it may lie past
/// the array, where pointer arithmetic is undefined.
template <int Locality = 2>
DISCRIMINANT_INLINE void prefetch_beyond(const void* start, size_t bytes) {
  __builtin_prefetch(same_bits<const void*>(same_bits<std::uintptr_t>(start) + bytes), 0, Locality);
}

/// The bytes to advance per iteration so that `bytes` are prefetched in slightly fewer than `steps`
/// iterations; at most one cache line.
DISCRIMINANT_INLINE std::ptrdiff_t pace_for(size_t bytes, size_t steps) {
  return static_cast<std::ptrdiff_t>(steps == 0 ? cache_line
                                                : smaller(cache_line, (bytes / steps) + 1));
}

/// Issues a `Lookahead`'s prefetches from inside a loop, one per call of `line`, at the cost of two
/// registers.
class Fetcher {
 public:
  DISCRIMINANT_INLINE explicit Fetcher(Lookahead& ahead)
      : ahead_(ahead), next_(ahead.next), end_(ahead.end) {}
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  DISCRIMINANT_INLINE ~Fetcher() { ahead_.next = next_; }

  [[nodiscard]] DISCRIMINANT_INLINE bool has_more() const {
    return next_ < end_ || ahead_.runs > 0;
  }

  DISCRIMINANT_INLINE void line() {
    if (__builtin_expect(next_ < end_, 1)) {
      prefetch(next_);
      next_ += ahead_.pace;
    } else if (ahead_.runs > 0) {
      --ahead_.runs;
      std::ptrdiff_t hop = 1;
      if (const std::uint32_t* from = ahead_.picks) hop = std::ptrdiff_t{*++ahead_.picks} - *from;
      ahead_.end = end_ += hop * ahead_.stride;
      next_ = end_ - ahead_.run_bytes;
      prefetch(end_ - 1);  // a range need not be aligned to cache lines
    }
  }

 private:
  Lookahead& ahead_;
  const char* next_;
  const char* end_;
};

constexpr bool has_adjacent_cells(const Table& table) {
  return static_cast<size_t>(table.column_stride) == cell_size(table);
}

DISCRIMINANT_INLINE const char* cell_address(const Table& table, size_t row, size_t column) {
  return static_cast<const char*>(table.data) +
         (static_cast<std::ptrdiff_t>(row) * table.row_stride) +
         (static_cast<std::ptrdiff_t>(column) * table.column_stride);
}

}  // namespace
}  // namespace discriminant::detail
