#include "online/row_accumulator.hpp"

#include <algorithm>
#include <cmath>

#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

std::size_t waiting_rows(const Moments& moments) {
  if (moments.is_low_rank()) return 1;
  return moments.structure.diagonal() ? 0 : std::min<std::size_t>(2 * moments.stride, 64);
}

}  // namespace

RowAccumulator::RowAccumulator(const Moments& moments)
    : low_rank_(moments.is_low_rank()),
      capacity_(waiting_rows(moments)),
      residual_(moments.stride),
      waiting_(moments.scatter_count() * capacity_ * moments.stride),
      counts_(moments.scatter_count()) {}

void RowAccumulator::check(const Moments& moments, const double* row, std::size_t k,
                           double weight) {
  // A limit on the residual, such that 64 weighted squares of it cannot overflow under any decay
  // factor.
  const double limit = weight > 1 ? 1e150 / weight : 1e150;
  const double* mean = &moments.means[k * moments.stride];
  const bool first = moments.weights[k] == 0;
  for (std::size_t j = 0; j < moments.features; ++j) {
    if (std::abs(row[j] - (first ? row[j] : mean[j])) < limit) continue;
    check_finite_row(row_major(row, 1, moments.features), 0);
    refuse_overflow(j);
  }
  if (first) moments.check_new_class(k, row, nullptr);
}

const double* RowAccumulator::add(Moments& moments, const double* row, std::size_t k,
                                  double weight) {
  const std::size_t stride = moments.stride;
  Block block;
  constexpr std::uint32_t only = 0;
  block.rows = row_major(row, 1, moments.features);
  block.picks = &only;
  block.count = 1;
  block.stride = stride;
  block.weight = weight;
  const double root_weight = std::sqrt(weight);
  if (weight != 1) {
    block.weights = &weight;
    block.root_weights = &root_weight;
    if (!is_whole(weight)) moments.provenance.fractional = true;
  }
  block.earlier_weight = moments.weights[k];
  block.mean = &moments.means[k * stride];
  block.mean_remainder = &moments.mean_remainders[k * stride];
  block.max_residual = moments.max_residuals.data();
  block.residuals = residual_.data();
  Lookahead nothing;
  centre_block_(block, nothing);
  moments.add_weight(k, weight, 1);

  const std::size_t s = moments.structure.index_of(k);
  if (moments.decay_factors[s] < Moments::rescaled_below) {
    flush(moments, s);
    moments.rescale_scatter(s, 1);
  }
  const double inverse_decay = 1 / moments.decay_factors[s];
  if (moments.structure.diagonal()) {
    double* squares = &moments.scatters[moments.scatter_offset(k)];
    for (std::size_t j = 0; j < stride; ++j)
      squares[j] += residual_[j] * residual_[j] * inverse_decay;
    return residual_.data();
  }
  const double scale = std::sqrt(inverse_decay);
  // Zero for a class's first row.
  if (low_rank_ && block.earlier_weight == 0) return residual_.data();
  double* slot = &waiting_[((s * capacity_) + counts_[s]) * stride];
  for (std::size_t j = 0; j < stride; ++j) slot[j] = residual_[j] * scale;
  if (++counts_[s] == capacity_) flush(moments, s);
  return residual_.data();
}

void RowAccumulator::flush(Moments& moments) {
  for (std::size_t s = 0; s < counts_.size(); ++s) flush(moments, s);
}

void RowAccumulator::flush(Moments& moments, std::size_t s) {
  if (counts_[s] == 0) return;
  Lookahead nothing;
  moments.add_squares(s, &waiting_[s * capacity_ * moments.stride], counts_[s], nothing);
  counts_[s] = 0;
}

}  // namespace discriminant::detail
