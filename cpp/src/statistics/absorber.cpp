#include "statistics/absorber.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace discriminant::detail {

Block joining_block(Moments& moments, const ClassRows& group, double* root_weights) {
  const std::size_t k = group.class_index;
  Block block;
  block.rows = group.table;
  block.picks = group.picks;
  block.count = group.count;
  block.remainder = group.remainder;
  block.weight = static_cast<double>(group.count);
  if (group.weights != nullptr) {
    const double* end = group.weights + group.count;
    const double unfade = 1 / moments.fades[moments.structure.index_of(k)];
    std::transform(group.weights, end, root_weights,
                   [unfade](double w) { return std::sqrt(w * unfade); });
    block.weights = group.weights;
    block.root_weights = root_weights;
    block.heaviest = static_cast<std::size_t>(std::max_element(group.weights, end) - group.weights);
    block.weight = std::accumulate(group.weights, end, 0.0);
  }
  block.earlier_weight = moments.weights[k];
  block.mean = &moments.means[k * moments.stride];
  block.mean_remainder = &moments.mean_remainders[k * moments.stride];
  block.extent = moments.extents.data();
  moments.weights[k] += block.weight;
  return block;
}

std::size_t Absorber::block_rows(std::size_t features) {
  constexpr std::size_t cached_doubles = 2048;
  return features > 96 ? 128 : std::max<std::size_t>(64, cached_doubles / row_stride(features));
}

Absorber::Absorber(Moments& moments, std::size_t most_rows, std::size_t all_rows)
    : moments_(moments),
      most_waiting_(moments.structure.per_class ? 0 : block_rows(moments.features) / 2),
      root_weights_(most_rows) {
  residuals_.resize(std::min(most_waiting_ + most_rows, all_rows) *
                    (moments.structure.diagonal() ? most_centred_columns : moments.stride));
}

void Absorber::absorb(const ClassRows& group, Lookahead& ahead) {
  const std::size_t k = group.class_index;
  Block block = joining_block(moments_, group, root_weights_.data());
  block.stride = moments_.stride;
  block.residuals = &residuals_[waiting_ * block.stride];
  if (moments_.structure.diagonal()) {
    block.squares = &moments_.scatters[moments_.scatter_offset(k)];
  } else {
    // A class's first row has no residual, which is not worth holding.
    const bool empty = moments_.holds_rows() && group.count == 1 && block.earlier_weight == 0;
    waiting_ += empty ? 0 : group.count;
  }
  kernels_.centre_block(block, ahead);
  if (waiting_ > most_waiting_) update_scatter(moments_.structure.index_of(k), ahead);
}

void Absorber::finish() {
  Lookahead nothing;
  if (waiting_ > 0) update_scatter(0, nothing);
}

void Absorber::update_scatter(std::size_t s, Lookahead& ahead) {
  moments_.add_squares(s, residuals_.data(), waiting_, ahead);
  waiting_ = 0;
}

}  // namespace discriminant::detail
