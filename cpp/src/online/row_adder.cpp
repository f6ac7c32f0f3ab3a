#include "online/row_adder.hpp"

#include <algorithm>
#include <cmath>

#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

std::size_t waiting_rows(const Moments& moments) {
  if (moments.holds_rows()) return 1;
  return moments.structure.diagonal() ? 0 : std::min<std::size_t>(2 * moments.stride, 64);
}

}  // namespace

RowAdder::RowAdder(const Moments& moments)
    : holding_(moments.holds_rows()),
      capacity_(waiting_rows(moments)),
      residual_(moments.stride),
      waiting_(moments.scatter_count() * capacity_ * moments.stride),
      counts_(moments.scatter_count()) {}

void RowAdder::check(const Moments& moments, const double* row, std::size_t k, double weight) {
  // 64 weighted squares of this are well in range under any decay factor.
  const double most = weight > 1 ? 1e150 / weight : 1e150;
  const double* mean = &moments.means[k * moments.stride];
  const bool first = moments.weights[k] == 0;
  for (std::size_t j = 0; j < moments.features; ++j) {
    if (std::abs(row[j] - (first ? row[j] : mean[j])) < most) continue;
    check_finite_row(row_major(row, 1, moments.features), 0);
    refuse_overflow(j);
  }
  if (first) moments.check_newcomer(k, row, nullptr);
}

const double* RowAdder::add(Moments& moments, const double* row, std::size_t k, double weight) {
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
  }
  block.earlier_weight = moments.weights[k];
  block.mean = &moments.means[k * stride];
  block.mean_remainder = &moments.mean_remainders[k * stride];
  block.extent = moments.extents.data();
  block.residuals = residual_.data();
  Lookahead nothing;
  kernels_.centre_block(block, nothing);
  moments.weights[k] += weight;

  const std::size_t s = moments.structure.index_of(k);
  if (moments.fades[s] < Moments::rescaled_below) {
    flush(moments, s);
    moments.refade(s, 1);
  }
  const double unfade = 1 / moments.fades[s];
  if (moments.structure.diagonal()) {
    double* squares = &moments.scatters[moments.scatter_offset(k)];
    for (std::size_t j = 0; j < stride; ++j) squares[j] += residual_[j] * residual_[j] * unfade;
    return residual_.data();
  }
  const double scale = std::sqrt(unfade);
  if (holding_ && block.earlier_weight == 0) return residual_.data();  // which is zero
  double* slot = &waiting_[((s * capacity_) + counts_[s]) * stride];
  for (std::size_t j = 0; j < stride; ++j) slot[j] = residual_[j] * scale;
  if (++counts_[s] == capacity_) flush(moments, s);
  return residual_.data();
}

void RowAdder::flush(Moments& moments) {
  for (std::size_t s = 0; s < counts_.size(); ++s) flush(moments, s);
}

void RowAdder::flush(Moments& moments, std::size_t s) {
  if (counts_[s] == 0) return;
  Lookahead nothing;
  moments.add_squares(s, &waiting_[s * capacity_ * moments.stride], counts_[s], nothing);
  counts_[s] = 0;
}

}  // namespace discriminant::detail
