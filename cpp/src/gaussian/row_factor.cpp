#include "gaussian/row_factor.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {
namespace {

constexpr std::size_t pieces_of(std::size_t count, std::size_t each) {
  return (count + each - 1) / each;
}

/// Runs `work(task)` on as many threads as this many products, each with a load, pay for.
template <class Work>
void share_out(std::size_t tasks, std::size_t products, TaskRunner& runner, const Work& work) {
  constexpr std::size_t products_per_thread = 150'000;
  runner.run(tasks, runner.workers_for(std::min(tasks, products / products_per_thread)),
             [&](std::size_t /*worker*/, std::size_t task) { work(task); });
}

}  // namespace

void RowFactor::add(const HeldRows& rows, double root) {
  if (rows.count() == 0 || root == 0) return;
  std::size_t first = 0;
  for (Block& block : blocks_) {
    if (block.rows.shares_with(rows)) {
      block.root = std::hypot(block.root, root);
      std::fill_n(&roots_[first], rows.count(), block.root);
      return;
    }
    first += block.rows.count();
  }
  blocks_.push_back({rows, root});
  for (std::size_t i = 0; i < rows.count(); ++i) rows_.push_back(rows.row(i));
  roots_.resize(rows_.size(), root);
}

void RowFactor::scale(double factor) {
  RowFactor scaled(features_);
  for (const Block& block : blocks_) scaled.add(block.rows, block.root * factor);
  *this = std::move(scaled);
}

void RowFactor::release_negligible(const VectorXd& variances) {
  RoundingAllowance allowance(variances.data(), features_);
  RowFactor kept(features_);
  for (const auto& [rows, root] : blocks_) {
    std::size_t i = 0;
    while (i < rows.count() && allowance.admits(rows.row(i), root)) ++i;
    if (i < rows.count()) kept.add(rows, root);
  }
  *this = std::move(kept);
}

VectorXd RowFactor::column(Index j) const {
  return VectorXd::NullaryExpr(rank(),
                               [&](Index i) { return rows_[size(i)][j] * roots_[size(i)]; });
}

MatrixXd RowFactor::times(const MatrixXd& columns, TaskRunner& runner) const {
  constexpr std::size_t band = 2 * panel;
  constexpr std::size_t window = 2048;  // of a band, stays cached while it meets each column
  MatrixXd result = MatrixXd::Zero(rank(), columns.cols());
  share_out(pieces_of(rows_.size(), band), rows_.size() * size(columns.size()), runner,
            [&](std::size_t task) {
              const std::size_t top = task * band;
              const ScaledRows v{&rows_[top], &roots_[top], std::min(band, rows_.size() - top)};
              for (std::size_t first = 0; first < features_; first += window) {
                for (Index k = 0; k < columns.cols(); ++k) {
                  kernels().add_row_products(v, columns.col(k).data() + first, first,
                                             std::min(window, features_ - first),
                                             &result(index(top), k));
                }
              }
            });
  return result;
}

MatrixXd RowFactor::transposed_times(const MatrixXd& columns, TaskRunner& runner) const {
  constexpr std::size_t window = 1024;
  constexpr std::size_t band = 16;  // as many streams as the hardware fetches ahead in
  const MatrixXd factors = Eigen::Map<const VectorXd>(roots_.data(), rank()).asDiagonal() * columns;
  MatrixXd result(features(), columns.cols());
  share_out(
      pieces_of(features_, window), rows_.size() * size(result.size()), runner,
      [&](std::size_t task) {
        const std::size_t first = task * window;
        const std::size_t count = std::min(window, features_ - first);
        MatrixXd sums = MatrixXd::Zero(index(padded(count)), columns.cols());
        const double* block_factors = factors.data();
        for (const auto& [rows, root] : blocks_) {
          for (std::size_t top = 0; top < rows.count(); top += band) {
            for (Index k = 0; k < columns.cols(); ++k) {
              kernels().add_product_row({block_factors + (k * rank()) + top, 1,
                                         rows.row(top) + first, rows.stride(), &sums(0, k), 0, 1,
                                         count, std::min(band, rows.count() - top), 1, false});
            }
          }
          block_factors += rows.count();
        }
        result.middleRows(index(first), index(count)) = sums.topRows(index(count));
      });
  return result;
}

// Each task sums a range of columns into a matrix of its own. Where those would rival the rows in
// size, there are fewer tasks, and with just one the threads share each product.
MatrixXd gram_of(const ScaledRows& v, const VectorXd& scales, TaskRunner& runner) {
  constexpr std::size_t window = 128;
  if (v.count == 0) return {};
  const std::size_t features = size(scales.size());
  const std::size_t stride = row_stride(v.count);
  Buffer padded_scales(padded(features));
  std::copy(scales.begin(), scales.end(), padded_scales.begin());
  const std::size_t windows = pieces_of(features, window);
  std::size_t tasks = 1;
  while (tasks < 32 && 8 * tasks * std::max(stride, window) <= features) tasks *= 2;

  std::vector<Buffer> sums(tasks);
  share_out(tasks, v.count * features * pieces_of(v.count, 16), runner, [&](std::size_t task) {
    Buffer columns(window * stride);
    sums[task].resize(padded(v.count) * stride);
    for (std::size_t w = windows * task / tasks; w < windows * (task + 1) / tasks; ++w) {
      const std::size_t count = std::min(window, features - (w * window));
      kernels().transpose_rows(v, padded_scales.data(), w * window, count, columns.data(), stride);
      add_product({columns.data(), stride, columns.data(), stride, sums[task].data(), stride,
                   v.count, v.count, count, 1, true},
                  runner);
    }
  });
  const auto lower_of = [&](Buffer& sum) {
    return Eigen::Map<MatrixXd, 0, Eigen::OuterStride<>>(sum.data(), index(v.count), index(v.count),
                                                         Eigen::OuterStride<>(index(stride)));
  };
  for (std::size_t task = 1; task < tasks; ++task) lower_of(sums[0]) += lower_of(sums[task]);
  return lower_of(sums[0]).selfadjointView<Eigen::Lower>();
}

}  // namespace discriminant::detail
