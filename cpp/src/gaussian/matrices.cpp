#include "gaussian/matrices.hpp"

#include <algorithm>

#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {

MatrixXd inner_products(const MatrixXd& left, const MatrixXd& right, TaskRunner& runner) {
  constexpr Index run = 128;
  // Stored column by column, the transposes are the kernel's row-major operands.
  MatrixXd a = MatrixXd::Zero(index(padded(size(left.cols()))), run);
  MatrixXd b = MatrixXd::Zero(index(padded(size(right.cols()))), run);
  MatrixXd out = MatrixXd::Zero(a.rows(), b.rows());
  Lookahead nothing;
  for (Index first = 0; first < left.rows(); first += run) {
    runner.checkpoint();
    const Index depth = std::min(run, left.rows() - first);
    a.topLeftCorner(left.cols(), depth) = left.middleRows(first, depth).transpose();
    b.topLeftCorner(right.cols(), depth) = right.middleRows(first, depth).transpose();
    kernels().add_product(
        {b.data(), size(b.rows()), a.data(), size(a.rows()), out.data(), size(out.rows()),
         size(right.cols()), size(left.cols()), size(depth), 1, false},
        nothing);
  }
  return out.topLeftCorner(left.cols(), right.cols());
}

}  // namespace discriminant::detail
