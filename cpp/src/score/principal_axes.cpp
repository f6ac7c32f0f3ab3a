#include "score/principal_axes.hpp"

#include <algorithm>
#include <utility>

#include "gaussian/spectrum.hpp"

namespace discriminant::detail {
namespace {

/// Orthonormal columns whose span holds those of a tall matrix, by Householder reflections.
MatrixXd orthonormal_basis(MatrixXd tall, TaskRunner& runner) {
  const Index rows = tall.rows();
  for (Index k = 0; k < tall.cols(); ++k) {
    runner.checkpoint();
    make_normal(tall.col(k).tail(rows - k));
    reflect(tall.col(k).tail(rows - k), tall, k + 1);
  }
  MatrixXd basis = MatrixXd::Identity(rows, tall.cols());
  for (Index k = tall.cols() - 1; k >= 0; --k) {
    runner.checkpoint();
    reflect(tall.col(k).tail(rows - k), basis, k);
  }
  return basis;
}

}  // namespace

// The Gram matrix squares the spread of the singular values, so one eigendecomposition settles only
// the axes near the longest. The others are decomposed again, among themselves.
PrincipalAxes principal_axes(MatrixXd points, TaskRunner& runner) {
  constexpr double settled_share = 1e-5;
  const double largest = points.cwiseAbs().maxCoeff();
  if (largest > 0) points /= largest;
  const Index count = std::min(points.rows(), points.cols());
  PrincipalAxes result{points.rows() > count ? orthonormal_basis(points, runner)
                                             : MatrixXd(MatrixXd::Identity(count, count)),
                       VectorXd(count)};
  for (Index done = 0; done < count;) {
    const MatrixXd rest = result.axes.rightCols(count - done);
    const MatrixXd coordinates = inner_products(points, rest, runner);
    const Spectrum gram = spectrum_of(inner_products(coordinates, coordinates, runner), runner);
    const VectorXd squares = gram.values.cwiseMax(0);
    result.axes.rightCols(count - done) = inner_products(rest.transpose(), gram.vectors, runner);
    result.lengths.tail(count - done) = squares.cwiseSqrt() * largest;
    done += std::max<Index>(1, (squares.array() >= settled_share * squares[0]).count());
  }
  return result;
}

}  // namespace discriminant::detail
