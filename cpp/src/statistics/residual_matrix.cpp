#include "statistics/residual_matrix.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "support/parallel.hpp"

namespace discriminant::detail {

ResidualMatrix::Storage::Storage(std::size_t rows, std::size_t stride)
    : cells(CacheAligned<double>().allocate(rows * stride)), capacity(rows) {}

ResidualMatrix::Storage::~Storage() { CacheAligned<double>().deallocate(cells, 0); }

// Doubling makes the total cost of copying linear in the rows. Spare pages are not touched, and so
// take no memory.
void ResidualMatrix::reallocate(std::size_t more) {
  auto own = std::make_shared<Storage>((2 * count_) + more, stride_);
  if (count_ > 0) std::copy_n(row(0), count_ * stride_, own->cells);
  own->used = count_;
  storage_ = std::move(own);
}

void ResidualMatrix::reserve(std::size_t more) {
  if (is_sole_owner(storage_)) storage_->used = count_;
  if (!storage_ || storage_->used != count_ || storage_->capacity < count_ + more) reallocate(more);
}

double* ResidualMatrix::grow(std::size_t more) {
  reserve(more);
  // A copy on another thread may take the spare capacity between these two steps.
  if (std::size_t used = count_; !storage_->used.compare_exchange_strong(used, count_ + more)) {
    reallocate(more);
    storage_->used += more;
  }
  double* first = own_row(std::exchange(count_, count_ + more));
  for (std::size_t i = 0; i < more; ++i) {
    std::fill_n(first + (i * stride_) + features_, stride_ - features_, 0.0);
  }
  return first;
}

void ResidualMatrix::append(const ResidualMatrix& other, double factor) {
  if (other.count_ == 0) return;
  std::transform(other.row(0), other.row(other.count_), grow(other.count_),
                 [factor](double cell) { return cell * factor; });
}

void ResidualMatrix::keep_first(std::size_t rows) {
  unshare();
  storage_->used = count_ = rows;
}

void ResidualMatrix::unshare() {
  if (!is_sole_owner(storage_)) reallocate(1);
}

void ResidualMatrix::scale(double factor) {
  if (factor == 1) return;
  unshare();
  std::for_each(own_row(0), own_row(count_), [factor](double& cell) { cell *= factor; });
}

void ResidualMatrix::zero_column(std::size_t j) {
  unshare();
  for (std::size_t i = 0; i < count_; ++i) own_row(i)[j] = 0;
}

void ResidualMatrix::release_negligible(const double* square_sums) {
  RoundingAllowance allowance(square_sums, features_);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count_; ++i) {
    if (allowance.admits(row(i), 1)) continue;
    if (kept < i) {
      unshare();
      std::copy_n(row(i), stride_, own_row(kept));
    }
    ++kept;
  }
  if (kept < count_) keep_first(kept);
}

bool RoundingAllowance::admits(const double* row, double factor) {
  constexpr double rounding = std::numeric_limits<double>::epsilon() / 2;
  const auto square = [&](std::size_t j) { return (row[j] * factor) * (row[j] * factor); };
  for (std::size_t j = 0; j < features_; ++j) {
    const double total = square(j) + (spent_.empty() ? 0 : spent_[j]);
    if (!(total <= rounding * diagonal_[j])) return false;
  }
  spent_.resize(features_);
  for (std::size_t j = 0; j < features_; ++j) spent_[j] += square(j);
  return true;
}

}  // namespace discriminant::detail
