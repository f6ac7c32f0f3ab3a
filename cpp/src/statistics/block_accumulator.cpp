#include "statistics/block_accumulator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "support/table_access.hpp"

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace discriminant::detail {

Block make_block(Moments& moments, const ClassRows& group, double* root_weights) {
  const std::size_t k = group.class_index;
  Block block;
  block.rows = group.table;
  block.picks = group.picks;
  block.count = group.count;
  block.remainder = group.remainder;
  block.weight = static_cast<double>(group.count);
  double kish_size = block.weight;
  if (group.weights != nullptr) {
    const double* end = group.weights + group.count;
    const double inverse_decay = 1 / moments.decay_factors[moments.structure.index_of(k)];
    std::transform(group.weights, end, root_weights,
                   [inverse_decay](double w) { return std::sqrt(w * inverse_decay); });
    block.weights = group.weights;
    block.root_weights = root_weights;
    block.heaviest = static_cast<std::size_t>(std::max_element(group.weights, end) - group.weights);
    block.weight = std::accumulate(group.weights, end, 0.0);
    // Relative to the heaviest weight, the squares can neither overflow nor all underflow.
    const double heaviest = group.weights[block.heaviest];
    double squares = 0;
    for (const double* w = group.weights; w != end; ++w)
      squares += (*w / heaviest) * (*w / heaviest);
    kish_size = (block.weight / heaviest) * (block.weight / heaviest) / squares;
    bool& fractional = moments.provenance.fractional;
    fractional = fractional || !std::all_of(group.weights, end, is_whole);
  }
  block.earlier_weight = moments.weights[k];
  block.mean = &moments.means[k * moments.stride];
  block.mean_remainder = &moments.mean_remainders[k * moments.stride];
  block.max_residual = moments.max_residuals.data();
  moments.add_weight(k, block.weight, kish_size);
  return block;
}

std::size_t BlockAccumulator::block_rows(std::size_t features) {
  constexpr std::size_t cached_doubles = 2048;
  return features > 96 ? 128 : std::max<std::size_t>(64, cached_doubles / row_stride(features));
}

BlockAccumulator::BlockAccumulator(Moments& moments, std::size_t max_rows, std::size_t all_rows)
    : moments_(moments),
      max_waiting_(moments.structure.per_class ? 0 : block_rows(moments.features) / 2),
      root_weights_(max_rows) {
  residuals_.resize(std::min(max_waiting_ + max_rows, all_rows) *
                    (moments.structure.diagonal() ? max_centred_columns : moments.stride));
}

void BlockAccumulator::add(const ClassRows& group, Lookahead& ahead) {
  const std::size_t k = group.class_index;
  Block block = make_block(moments_, group, root_weights_.data());
  block.stride = moments_.stride;
  block.residuals = &residuals_[waiting_ * block.stride];
  if (moments_.structure.diagonal()) {
    block.squares = &moments_.scatters[moments_.scatter_offset(k)];
  } else {
    // The residual of a class's first row is zero, so the low-rank form does not store it.
    const bool empty = moments_.is_low_rank() && group.count == 1 && block.earlier_weight == 0;
    waiting_ += empty ? 0 : group.count;
  }
  centre_block_(block, ahead);
  if (waiting_ > max_waiting_) update_scatter(moments_.structure.index_of(k), ahead);
}

void BlockAccumulator::finish() {
  Lookahead nothing;
  if (waiting_ > 0) update_scatter(0, nothing);
}

void BlockAccumulator::update_scatter(std::size_t s, Lookahead& ahead) {
  moments_.add_squares(s, residuals_.data(), waiting_, ahead);
  waiting_ = 0;
}

namespace {

using Four = std::int32_t __attribute__((vector_size(16)));

/// A bit for each lane that is true.
unsigned bits_of(Four truths) {
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_ps(reinterpret_cast<__m128>(truths)));
#else
  return static_cast<unsigned>((truths[0] & 1) | (truths[1] & 2) | (truths[2] & 4) |
                               (truths[3] & 8));
#endif
}

/// For each pattern of four bits, which are set and how many.
struct SetBits {
  std::array<std::array<std::int32_t, 4>, 16> positions{};
  std::array<std::size_t, 16> counts{};
};
constexpr SetBits set_bits = [] {
  SetBits table;
  for (std::size_t bits = 0; bits < 16; ++bits) {
    for (std::int32_t i = 0; i < 4; ++i) {
      if ((bits >> i & 1U) != 0) table.positions[bits][table.counts[bits]++] = i;
    }
  }
  return table;
}();

Four four_at(const std::int32_t* from) {
  Four four;
  std::memcpy(&four, from, sizeof four);
  return four;
}

}  // namespace

SortedRun::SortedRun(const Batch& batch, std::size_t classes, std::size_t max_rows)
    : batch_(batch),
      classes_(max_rows + 4),
      picks_(max_rows + 4),
      ends_(classes + 1),
      weights_(batch.weights ? max_rows : 0) {}

void SortedRun::sort(std::size_t first, std::size_t count) {
  std::int32_t* classes = classes_.data();
  batch_.classes(first, count, classes);
  const auto limit = static_cast<std::uint32_t>(ends_.size() - 1);
  check_classes(classes, count, limit, first);

  const Table weights = batch_.weights ? slice(*batch_.weights, first, count) : Table{};
  for (std::size_t i = 0; i < weights.rows; ++i) {
    classes[i] = value_at(weights, i) == 0 ? static_cast<std::int32_t>(limit) : classes[i];
  }
  if (limit <= 6) {
    list_by_scanning(count);
  } else {
    list_by_counting(count);
  }
  for (std::size_t i = 0; weights.rows > 0 && i < ends_[limit - 1]; ++i)
    weights_[i] = value_at(weights, picks_[i]);
}

// One SIMD scan per class. With few classes, a counting sort would stall on repeated increments of
// the same counter.
void SortedRun::list_by_scanning(std::size_t count) {
  const std::int32_t* classes = classes_.data();
  std::fill_n(&classes_[count], 4, -1);
  std::uint32_t* pick = picks_.data();
  for (std::size_t k = 0; k + 1 < ends_.size(); ++k) {
    Four first{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; i += 4, first += 4) {
      const unsigned bits = bits_of(four_at(classes + i) == static_cast<std::int32_t>(k));
      const Four rows = first + four_at(set_bits.positions[bits].data());
      std::memcpy(pick, &rows, sizeof rows);
      pick += set_bits.counts[bits];
    }
    ends_[k] = static_cast<std::uint32_t>(pick - picks_.data());
  }
}

void SortedRun::list_by_counting(std::size_t count) {
  const std::int32_t* classes = classes_.data();
  std::uint32_t* ends = ends_.data();
  std::fill(ends_.begin(), ends_.end(), 0);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) ++ends[classes[i]];
  std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), 0U);
#pragma GCC unroll 4
  for (std::uint32_t i = 0; i < count; ++i) picks_[ends[classes[i]]++] = i;
}

void SortedRun::extend_lookahead(const ClassRows& group, std::size_t rows, Lookahead& ahead) const {
  const std::uint32_t* last = group.picks + group.count - 1;
  if (ahead.picks == nullptr || ahead.picks < last) {
    const std::size_t bytes =
        group.table.columns * static_cast<std::size_t>(value_bytes(group.table));
    const char* end = static_cast<const char*>(slice(group.table, *last, 1).data) + bytes;
    ahead = {end, end, 0, bytes, group.table.row_stride, last, ahead.pace};
  }
  const auto listed = static_cast<std::size_t>(&picks_[ends_[ends_.size() - 2] - 1] - last);
  ahead.runs = static_cast<std::size_t>(last + std::min(rows, listed) - ahead.picks);
}

}  // namespace discriminant::detail
