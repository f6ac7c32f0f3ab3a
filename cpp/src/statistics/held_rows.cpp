#include "statistics/held_rows.hpp"

#include <utility>

namespace discriminant::detail {

void HeldRows::reserve(std::size_t more) {
  const std::size_t needed = (count() + more) * stride_;
  if (cells_.use_count() == 1 && cells_->capacity() >= needed) return;
  auto own = std::make_shared<Buffer>();
  own->reserve(needed + (count() / 4 * stride_));  // rows that come one by one are seldom copied
  if (cells_) own->assign(cells_->begin(), cells_->end());
  cells_ = std::move(own);
}

double* HeldRows::grow(std::size_t more) {
  reserve(more);
  const std::size_t end = cells_->size();
  cells_->resize(end + (more * stride_));
  return cells_->data() + end;
}

void HeldRows::drop_last() {
  reserve(0);
  cells_->resize(cells_->size() - stride_);
}

void HeldRows::scale(double factor) {
  if (factor == 1) return;
  reserve(0);
  for (double& cell : *cells_) cell *= factor;
}

void HeldRows::zero_column(std::size_t j) {
  reserve(0);
  for (std::size_t at = j; at < cells_->size(); at += stride_) (*cells_)[at] = 0;
}

}  // namespace discriminant::detail
