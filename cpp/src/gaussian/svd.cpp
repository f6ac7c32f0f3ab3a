// A singular value decomposition that can be interrupted, through the eigendecomposition of the
// Gram matrix. Householder reflections reduce that to tridiagonal form, and implicit QR steps with
// Wilkinson's shift diagonalise it.

#include "gaussian/svd.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "gaussian/covariance.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

/// Overwrites x with the unit vector v of the Householder reflection I - 2 v v' that maps x to a
/// multiple of the first axis. Returns that multiple.
double make_householder(Eigen::Ref<VectorXd> x) {
  const double largest = x.cwiseAbs().maxCoeff();
  if (largest == 0) return 0;
  x /= largest;
  const double length = std::copysign(x.norm(), x[0]);
  x[0] += length;
  x.normalize();
  return -length * largest;
}

/// Applies the reflection to the last `householder.size()` rows of `target`, in the columns from
/// `first` on.
void apply_householder(const Eigen::Ref<const VectorXd>& householder, MatrixXd& target,
                       Index first) {
  for (Index j = first; j < target.cols(); ++j) {
    auto column = target.col(j).tail(householder.size());
    column -= householder * (2 * householder.dot(column));
  }
}

/// A symmetric matrix as basis * T * basis', with T tridiagonal and `basis` orthogonal.
struct Tridiagonal {
  VectorXd diagonal;
  VectorXd off_diagonal;  // entry i is T(i, i + 1)
  MatrixXd basis;
};

// With the Householder reflection H = I - 2 v v', H A H = A - v w' - w v', where
// w = 2 (A v - (v'A v) v).
Tridiagonal tridiagonal_of(MatrixXd& a, TaskRunner& runner) {
  const Index n = a.rows();
  Tridiagonal form{VectorXd(), VectorXd::Zero(n), MatrixXd::Identity(n, n)};
  for (Index k = 0; k + 1 < n; ++k) {
    runner.checkpoint();
    const Index m = n - k - 1;
    auto v = a.col(k).tail(m);
    auto rest = a.bottomRightCorner(m, m);
    form.off_diagonal[k] = make_householder(v);
    VectorXd w = VectorXd::Zero(m);
    for (Index j = 0; j < m; ++j) {
      w[j] += rest.col(j).tail(m - j).dot(v.tail(m - j));
      w.tail(m - j - 1) += rest.col(j).tail(m - j - 1) * v[j];
    }
    w = 2 * (w - (v.dot(w) * v));
    for (Index j = 0; j < m; ++j) {
      rest.col(j).tail(m - j) -= (v.tail(m - j) * w[j]) + (w.tail(m - j) * v[j]);
    }
  }
  form.diagonal = a.diagonal();
  for (Index k = n - 2; k >= 0; --k) {
    runner.checkpoint();
    apply_householder(a.col(k).tail(n - k - 1), form.basis, k + 1);
  }
  return form;
}

/// One implicit QR step on rows `first` to `last`: a Givens rotation set by Wilkinson's shift, then
/// further rotations that chase the bulge down the diagonal.
void qr_step(Tridiagonal& form, Index first, Index last) {
  auto& [d, e, basis] = form;
  const double half_gap = (d[last - 1] - d[last]) / 2;
  const double reach = half_gap + std::copysign(std::hypot(half_gap, e[last - 1]), half_gap);
  double x = d[first] - (d[last] - (e[last - 1] * e[last - 1] / reach));
  double bulge = e[first];
  for (Index k = first; k < last && bulge != 0; ++k) {
    const double length = std::hypot(x, bulge);
    const double c = x / length;
    const double s = bulge / length;
    if (k > first) e[k - 1] = length;
    const double moved = (s * (d[k + 1] - d[k])) + (2 * c * e[k]);
    d[k] += s * moved;
    d[k + 1] -= s * moved;
    x = e[k] = (c * moved) - e[k];
    if (k + 1 < last) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    double* left = basis.col(k).data();
    double* right = basis.col(k + 1).data();
    for (Index i = 0; i < basis.rows(); ++i) {
      const double turned = (c * left[i]) + (s * right[i]);
      right[i] = (c * right[i]) - (s * left[i]);
      left[i] = turned;
    }
  }
}

struct Eigendecomposition {
  VectorXd values;   ///< descending
  MatrixXd vectors;  ///< orthonormal columns
};

/// Reads only the lower triangle. Unlike Eigen's solver, it can be interrupted.
Eigendecomposition symmetric_eigendecomposition(MatrixXd matrix, TaskRunner& runner) {
  const double largest = matrix.cwiseAbs().maxCoeff();
  if (largest > 0) matrix /= largest;
  Tridiagonal form = tridiagonal_of(matrix, runner);
  const auto is_coupled = [&](Index i) {
    return std::abs(form.off_diagonal[i]) > std::numeric_limits<double>::epsilon() / 2;
  };
  for (Index last = matrix.rows() - 1; last > 0;) {
    runner.checkpoint();
    Index first = last;
    while (first > 0 && is_coupled(first - 1)) --first;
    if (first > 0) form.off_diagonal[first - 1] = 0;
    if (first == last) {
      --last;
    } else {
      qr_step(form, first, last);
    }
  }
  std::vector<Index> order(size(matrix.rows()));
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index i, Index j) {
    return std::pair(-form.diagonal[i], i) < std::pair(-form.diagonal[j], j);
  });
  return {form.diagonal(order) * largest, form.basis(Eigen::indexing::all, order)};
}

/// The Q of a tall matrix's thin QR factorisation, by Householder reflections.
MatrixXd orthonormal_basis(MatrixXd tall, TaskRunner& runner) {
  const Index rows = tall.rows();
  for (Index k = 0; k < tall.cols(); ++k) {
    runner.checkpoint();
    make_householder(tall.col(k).tail(rows - k));
    apply_householder(tall.col(k).tail(rows - k), tall, k + 1);
  }
  MatrixXd basis = MatrixXd::Identity(rows, tall.cols());
  for (Index k = tall.cols() - 1; k >= 0; --k) {
    runner.checkpoint();
    apply_householder(tall.col(k).tail(rows - k), basis, k);
  }
  return basis;
}

}  // namespace

// The Gram matrix squares the condition number, so one eigendecomposition is accurate only for the
// singular values near the largest. The subspace of the others is decomposed again, until all are
// found.
LeftSvd left_svd(MatrixXd points, TaskRunner& runner) {
  constexpr double settled_share = 1e-5;
  const double largest = points.cwiseAbs().maxCoeff();
  if (largest > 0) points /= largest;
  const Index count = std::min(points.rows(), points.cols());
  LeftSvd result{points.rows() > count ? orthonormal_basis(points, runner)
                                       : MatrixXd(MatrixXd::Identity(count, count)),
                 VectorXd(count)};
  for (Index done = 0; done < count;) {
    const MatrixXd rest = result.axes.rightCols(count - done);
    const MatrixXd coordinates = inner_products(points, rest, runner);
    const Eigendecomposition gram =
        symmetric_eigendecomposition(inner_products(coordinates, coordinates, runner), runner);
    const VectorXd squares = gram.values.cwiseMax(0);
    result.axes.rightCols(count - done) = inner_products(rest.transpose(), gram.vectors, runner);
    result.lengths.tail(count - done) = squares.cwiseSqrt() * largest;
    done += std::max<Index>(1, (squares.array() >= settled_share * squares[0]).count());
  }
  return result;
}

}  // namespace discriminant::detail
