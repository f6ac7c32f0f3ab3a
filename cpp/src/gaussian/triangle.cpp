#include "gaussian/triangle.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gaussian/cholesky.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

constexpr Index height = index(panel);

/// Rows between checkpoints.
constexpr Index checkpoint_rows = 8 * height;

/// Calls `work(slice)` for slices of a matrix's columns, on several threads if it is large.
template <class Work>
void in_slices(const MatrixXd& columns, TaskRunner& runner, const Work& work) {
  constexpr Index width = 64;
  const std::size_t slices = size((columns.cols() + width - 1) / width);
  const std::size_t worth = size(columns.size() * columns.rows()) / 1'000'000;
  runner.run(slices, runner.workers_for(std::min(slices, worth)),
             [&](std::size_t /*worker*/, std::size_t slice) {
               work(Eigen::seqN(index(slice) * width,
                                std::min(width, columns.cols() - (index(slice) * width))));
             });
}

}  // namespace

Triangle::Triangle(Index order, TaskRunner& runner)
    : order_(order),
      entries_(zeros<Buffer>(triangular_size(padded(size(order)) / panel), runner)) {}

/// The panel that begins at row `first`, without its padding.
Eigen::Map<const MatrixXd, 0, Eigen::OuterStride<>> Triangle::rows_from(Index first) const {
  const Index end = std::min(first + height, order_);
  return {&entries_[triangular_size(size(first) / panel)], end - first, end,
          Eigen::OuterStride<>(height)};
}

Triangle Triangle::top_left(Index order, TaskRunner& runner) const {
  Triangle corner(order, runner);
  for (Index i = 0; i < std::min(order, order_); ++i) {
    for (Index j = 0; j <= i; ++j) corner(i, j) = (*this)(i, j);
  }
  return corner;
}

MatrixXd Triangle::apply(const MatrixXd& columns, TaskRunner& runner) const {
  MatrixXd result(columns.rows(), columns.cols());
  in_slices(columns, runner, [&](auto slice) {
    for (Index first = 0; first < columns.rows(); first += height) {
      if ((first + height) % checkpoint_rows == 0) runner.checkpoint();
      const auto rows = rows_from(first);
      result(Eigen::seqN(first, rows.rows()), slice).noalias() =
          rows * columns(Eigen::seqN(0, rows.cols()), slice);
    }
  });
  return result;
}

MatrixXd Triangle::apply_transposed(const MatrixXd& columns, TaskRunner& runner) const {
  MatrixXd result = MatrixXd::Zero(columns.rows(), columns.cols());
  in_slices(columns, runner, [&](auto slice) {
    for (Index first = 0; first < columns.rows(); first += height) {
      if ((first + height) % checkpoint_rows == 0) runner.checkpoint();
      const auto rows = rows_from(first);
      result(Eigen::seqN(0, rows.cols()), slice).noalias() +=
          rows.transpose() * columns(Eigen::seqN(first, rows.rows()), slice);
    }
  });
  return result;
}

std::optional<InverseFactor> InverseFactor::of(CovarianceView covariance,
                                               const std::vector<std::size_t>& left_out,
                                               TaskRunner& runner) {
  const Index features = covariance.features();
  Cholesky cholesky(covariance, left_out, runner);
  const VectorXd& scales = cholesky.scales();
  double log_determinant = 0;
  for (Index j = 0; j < features; ++j) {
    if (!(cholesky.remaining()[j] > 0)) return std::nullopt;
    const double root = cholesky.eliminate(j)[j];
    if (scales[j] > 0) log_determinant += 2 * std::log(root / scales[j]);
  }
  const Cholesky::Square inverse = cholesky.invert();
  Triangle triangle(features, runner);
  VectorXd squares = VectorXd::Zero(features);
  for (Index i = 0; i < features; ++i) {
    if (i % checkpoint_rows == checkpoint_rows - 1) runner.checkpoint();
    double* row = &triangle(i, 0);
    for (Index j = 0; j <= i; ++j) row[j * height] = inverse(i, j) * scales[j];
    squares.head(i + 1) += inverse.row(i).head(i + 1).cwiseAbs2().transpose();
  }
  VectorXd gains = squares.cwiseSqrt().cwiseProduct(scales);
  if (!gains.allFinite()) return std::nullopt;
  return InverseFactor{std::move(triangle), std::move(gains), log_determinant};
}

}  // namespace discriminant::detail
