#include "statistics/held_rows.hpp"

#include <algorithm>
#include <utility>

#include "support/ownership.hpp"

namespace discriminant::detail {

void HeldRows::reserve(std::size_t more) {
  const std::size_t needed = (count() + more) * stride_;
  if (is_sole_owner(cells_) && cells_->capacity() >= needed) return;
  auto own = std::make_shared<Cells>();
  own->reserve(needed + (count() / 4 * stride_));  // rows that come one by one are seldom copied
  own->resize(count() * stride_);
  if (cells_) std::copy(cells_->begin(), cells_->end(), own->begin());
  cells_ = std::move(own);
}

double* HeldRows::grow(std::size_t more) {
  reserve(more);
  const std::size_t end = cells_->size();
  cells_->resize(end + (more * stride_));
  double* first = cells_->data() + end;
  for (std::size_t i = 0; i < more; ++i) {
    std::fill_n(first + (i * stride_) + features_, stride_ - features_, 0.0);
  }
  return first;
}

void HeldRows::keep_first(std::size_t rows) {
  reserve(0);
  cells_->resize(rows * stride_);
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
