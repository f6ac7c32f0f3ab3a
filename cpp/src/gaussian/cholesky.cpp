#include "gaussian/cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

/// The block size: rows of the factor per update of the trailing matrix. A multiple of `panel`.
constexpr Index update_rows = 48;

}  // namespace

VectorXd unit_scales(const VectorXd& variances) {
  return variances.unaryExpr([](double variance) {
    return variance > 0 ? std::ldexp(1.0, -std::ilogb(variance) / 2) : 0.0;
  });
}

Cholesky::Cholesky(CovarianceView covariance, const std::vector<std::size_t>& left_out,
                   TaskRunner& runner)
    : runner_(runner),
      features_(covariance.features()),
      stride_(row_stride(size(features_))),
      scales_(unit_scales(covariance.variances())),
      pending_(VectorXd::Ones(features_)),
      work_(zeros<Buffer>(padded(size(features_)) * stride_, runner)),
      factor_(zeros<Buffer>(work_.size(), runner)) {
  for (const std::size_t j : left_out) scales_[index(j)] = 0;
  Square work = square(work_);
  for (Index i = 0; i < features_; ++i) {
    if (i % update_rows == update_rows - 1) runner.checkpoint();
    const Index length = features_ - i;
    work.row(i).tail(length) = (covariance.row(i) * scales_[i]).cwiseProduct(scales_.tail(length));
  }
  for (const std::size_t j : left_out) work(index(j), index(j)) = 1;
  remaining_ = work.diagonal();
}

Cholesky::Square Cholesky::square(Buffer& buffer) const {
  return {buffer.data(), features_, features_, Eigen::OuterStride<>(index(stride_))};
}

Eigen::Map<const VectorXd> Cholesky::eliminate(Index column) {
  if (eliminated_ - applied_ == update_rows) update_trailing();
  const Square work = square(work_);
  Square factor = square(factor_);
  const Index first = first_pending_ / index(panel) * index(panel);
  const Index length = features_ - first;

  auto row = factor.row(eliminated_);
  row.segment(first, column - first) = work.col(column).segment(first, column - first);
  row.tail(features_ - column) = work.row(column).tail(features_ - column);
  kernels().add_product_row({&factor(applied_, column), stride_, &factor(applied_, first), stride_,
                             &row[first], 0, 1, size(length), size(eliminated_ - applied_), -1,
                             false});
  const double root = std::sqrt(remaining_[column]);
  pending_[column] = 0;
  row.tail(length) = row.tail(length).cwiseProduct(pending_.tail(length).transpose()) / root;
  remaining_.tail(length) -= row.tail(length).cwiseAbs2().transpose();
  row[column] = root;
  remaining_[column] = 0;

  while (first_pending_ < features_ && pending_[first_pending_] == 0) ++first_pending_;
  ++eliminated_;
  return {row.data(), features_};
}

void Cholesky::update_trailing() {
  const std::size_t first = size(first_pending_) / panel * panel;
  const std::size_t length = size(features_) - first;
  const double* rows = &factor_[(size(applied_) * stride_) + first];
  add_product({rows, stride_, rows, stride_, &work_[first * (stride_ + 1)], stride_, length, length,
               size(eliminated_ - applied_), -1, true},
              runner_);
  applied_ = eliminated_;
}

// Forward substitution on the identity, a block of rows at a time.
Cholesky::Square Cholesky::invert() {
  for_each_chunk(work_.size(), runner_, [&](std::size_t first, std::size_t count) {
    std::fill_n(&work_[first], count, 0.0);
  });
  Square inverse = square(work_);
  const Square factor = square(factor_);
  for (Index top = 0; top < features_; top += update_rows) {
    const Index end = std::min(top + update_rows, features_);
    for (Index i = top; i < end; ++i) {
      inverse(i, i) = 1;
      kernels().add_product_row({&factor_[(size(top) * stride_) + size(i)], stride_,
                                 &inverse(top, 0), stride_, &inverse(i, 0), 0, 1, size(i),
                                 size(i - top), -1, false});
      inverse.row(i).head(i + 1) /= factor(i, i);
    }
    if (end == features_) break;
    add_product(
        {&factor_[(size(top) * stride_) + size(end)], stride_, &inverse(top, 0), stride_,
         &inverse(end, 0), stride_, size(features_ - end), size(end), size(update_rows), -1, false},
        runner_);
  }
  return inverse;
}

namespace {

constexpr Index height = index(panel);

/// Rows between checks for an interrupt.
constexpr Index checkpoint_rows = 8 * height;

/// Calls `work(slice)` for slices of a matrix's columns, on several threads if it is large.
template <class Work>
void in_slices(const MatrixXd& columns, TaskRunner& runner, const Work& work) {
  // For so few columns, matrix-vector products are faster than packing the matrix for one product.
  const Index width = columns.cols() <= 3 ? 1 : 64;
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
  VectorXd root_precisions = squares.cwiseSqrt().cwiseProduct(scales);
  if (!root_precisions.allFinite()) return std::nullopt;
  return InverseFactor{std::move(triangle), std::move(root_precisions), log_determinant};
}

void Triangle::multiply(const VectorXd& x, VectorXd& out) const {
  for (Index first = 0; first < order_; first += height) {
    const Panel rows = panel_from(first);
    Eigen::Matrix<double, panel, 1> sum = Eigen::Matrix<double, panel, 1>::Zero();
    for (Index j = 0; j < rows.cols(); ++j) sum += rows.col(j) * x[j];
    out.segment<panel>(first) = sum;
  }
}

void Triangle::multiply_transposed(const VectorXd& x, VectorXd& out) const {
  out.setZero();
  for (Index first = 0; first < order_; first += height) {
    const Panel rows = panel_from(first);
    for (Index j = 0; j < rows.cols(); ++j) out[j] += rows.col(j).dot(x.segment<panel>(first));
  }
}

bool Triangle::assign_inverse_factor(double* square, VectorXd& squared_column_norms) {
  const Kernels& table = kernels();
  squared_column_norms.setZero();
  for (Index top = 0; top < order_; top += height) {
    if (!invert_panel(square, top, table)) return false;
    const Panel rows = panel_from(top);
    const Index end = std::min(top + height, order_);
    for (Index j = 0; j < end; ++j) squared_column_norms[j] += rows.col(j).squaredNorm();
  }
  return true;
}

// Gaussian elimination turns [C | I] into [U | W], with U'U = C. Both fit in one square: when row i
// is reached, the rows above it hold W to the left of column i, and U from that column on.
bool Triangle::invert_panel(double* square, Index top, const Kernels& table) {
  const std::size_t stride = row_stride(size(order_));
  const std::size_t width = padded(size(order_));
  const auto at = [&](Index i, Index j) { return square + (size(i) * stride) + j; };
  const Index end = std::min(top + height, order_);
  for (Index i = top; i < end; ++i) std::fill_n(at(i, 0), top, 0.0);
  Lookahead nothing;
  if (top > 0)
    table.add_product({at(0, top), stride, square, stride, at(top, 0), stride, panel, width,
                       size(top), -1, false},
                      nothing);
  for (Index i = 0; i < top; ++i) std::fill_n(at(i, top), panel, 0.0);

  double* panel_rows = &entries_[triangular_size(size(top) / panel)];
  for (Index i = top; i < end; ++i) {
    std::fill(at(i, top), at(i, i), 0.0);
    table.add_product_row(
        {at(top, i), stride, at(top, 0), stride, at(i, 0), 0, 1, width, size(i - top), -1, false});
    if (!(*at(i, i) > 0)) return false;
    const double inverse_root = 1 / std::sqrt(*at(i, i));
    for (Index above = top; above < i; ++above) *at(above, i) = 0;
    VectorXd::Map(at(i, 0), index(width)) *= inverse_root;
    *at(i, i) = inverse_root;
    for (Index j = 0; j <= i; ++j) panel_rows[(j * height) + i - top] = *at(i, j);
  }
  return true;
}

RankOneUpdate::RankOneUpdate(Index order)
    : row_scales_(VectorXd::Zero(index(padded(size(order))))),
      multipliers_(row_scales_),
      column_sums_(row_scales_) {}

// With s = sign, C + s r r' = W^-1 (I + s z z') W^-T, so the new factor is M W, where M is the
// inverse Cholesky factor of I + s z z'. With t_i = 1 + s (z_1^2 + ... + z_i^2), it has the closed
// form
//
//   (M v)_i = sqrt(t_(i-1) / t_i) (v_i - s z_i / t_(i-1) * sum of z_j v_j over j < i),
//
// which takes O(d) steps for each column v of W.
double RankOneUpdate::apply(const VectorXd& z, double sign, double scale, Triangle& factor,
                            VectorXd& squared_column_norms, MatrixXd& whitened) {
  const Index order = factor.order();
  double t = 1;
  for (Index i = 0; i < order; ++i) {
    const double signed_z = sign * z[i];
    const double next = t + (signed_z * z[i]);
    multipliers_[i] = signed_z / t;
    row_scales_[i] = std::sqrt(t / (next * scale));
    t = next;
  }
  // Applies M to one panel's part of a column, and returns that part's squared norm.
  const auto transform = [&](double* entries, Index first, double& sum) {
    double running = sum;
    double squares = 0;
#pragma GCC unroll 8
    for (Index i = 0; i < height; ++i) {
      const double old = entries[i];
      const double updated = row_scales_[first + i] * (old - (multipliers_[first + i] * running));
      running += z[first + i] * old;
      squares += updated * updated;
      entries[i] = updated;
    }
    sum = running;
    return squares;
  };
  column_sums_.setZero();
  squared_column_norms.setZero();
  double* entries = factor.entries_.data();
  for (Index first = 0; first < order; first += height) {
    for (Index j = 0; j < first + height; ++j, entries += height) {
      squared_column_norms[j] += transform(entries, first, column_sums_[j]);
    }
  }
  for (Index k = 0; k < whitened.cols(); ++k) {
    double sum = 0;
    for (Index first = 0; first < order; first += height)
      transform(&whitened(first, k), first, sum);
  }
  return t;
}

}  // namespace discriminant::detail
