#include "online/live_factor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solve/findings.hpp"

namespace discriminant::detail {
namespace {

constexpr Index height = index(panel);

VectorXd with_padding(const VectorXd& v) {
  VectorXd result = VectorXd::Zero(index(padded(size(v.size()))));
  result.head(v.size()) = v;
  return result;
}

}  // namespace

LiveFactor::LiveFactor(CovarianceView covariance, const Whitener& whitener)
    : features_(covariance.features()),
      diagonal_(covariance.diagonal()),
      matrix_(whitener.matrix()),
      log_determinant_(whitener.log_determinant()),
      variances_(with_padding(covariance.variances())),
      precisions_(with_padding(whitener.gains().cwiseAbs2())),
      first_inflation_(inflation()),
      zeros_(VectorXd::Zero(variances_.size())),
      z_(zeros_),
      row_scales_(zeros_),
      row_pulls_(zeros_),
      sums_(zeros_) {}

LiveFactor::Panel LiveFactor::rows_from(Index first) const {
  return {&matrix_[triangular_size(size(first) / panel)], height, first + height};
}

void LiveFactor::apply(const VectorXd& x, VectorXd& out) const {
  if (diagonal_) {
    out = x.cwiseProduct(Eigen::Map<const VectorXd>(matrix_.data(), x.size()));
    return;
  }
  for (Index first = 0; first < features_; first += height) {
    const Panel rows = rows_from(first);
    Eigen::Matrix<double, panel, 1> sum = Eigen::Matrix<double, panel, 1>::Zero();
    for (Index j = 0; j < rows.cols(); ++j) sum += rows.col(j) * x[j];
    out.segment<panel>(first) = sum;
  }
}

void LiveFactor::apply_transposed(const VectorXd& z, VectorXd& out) const {
  if (diagonal_) return apply(z, out);
  out.setZero();
  for (Index first = 0; first < features_; first += height) {
    const Panel rows = rows_from(first);
    for (Index j = 0; j < rows.cols(); ++j) out[j] += rows.col(j).dot(z.segment<panel>(first));
  }
}

double LiveFactor::squared_length(const VectorXd& x) const {
  const Affine function{zeros_.data(), matrix_.data(), zeros_.data()};
  const Map map{diagonal_ ? Shape::diagonal : Shape::triangular, size(features_), 1, &function,
                nullptr};
  double length = 0;
  return kernels_->evaluate_row(map, x.data(), Precision::float64, 0, 1, &length)
             ? length
             : std::numeric_limits<double>::quiet_NaN();
}

void LiveFactor::find_log_determinant() {
  log_determinant_ = 0;
  for (std::size_t j = 0; j < size(features_); ++j) {
    const double entry = matrix_[diagonal_ ? j : triangular_position(j, j)];
    if (entry > 0) log_determinant_ -= 2 * std::log(entry);
  }
}

bool LiveFactor::refactor(double* matrix, const std::vector<std::size_t>& dropped) {
  const std::size_t step = diagonal_ ? 1 : row_stride(size(features_)) + 1;
  for (std::size_t j = 0; j < size(features_); ++j) variances_[index(j)] = matrix[j * step];
  // This makes their rows and columns of W zero.
  for (const std::size_t j : dropped) matrix[j * step] = std::numeric_limits<double>::infinity();
  if (diagonal_) {
    precisions_.head(features_) = VectorXd::Map(matrix, features_).cwiseInverse();
    VectorXd::Map(matrix_.data(), precisions_.size()) = precisions_.cwiseSqrt();
  } else {
    precisions_.setZero();
    for (Index top = 0; top < features_; top += height) {
      if (!invert_band(matrix, top)) return false;
    }
  }
  find_log_determinant();
  return std::isfinite(inflation());
}

// Eliminating in [C | I] gives [U | W], with U'U = C. One square holds both: as row i is reached,
// the rows above have W's entries to the left of column i, and U's from there on.
bool LiveFactor::invert_band(double* square, Index top) {
  const std::size_t stride = row_stride(size(features_));
  const std::size_t width = padded(size(features_));
  const auto at = [&](Index i, Index j) { return square + (size(i) * stride) + j; };
  const Index end = std::min(top + height, features_);
  for (Index i = top; i < end; ++i) std::fill_n(at(i, 0), top, 0.0);
  Lookahead nothing;
  if (top > 0)
    kernels_->add_product({at(0, top), stride, square, stride, at(top, 0), stride, panel, width,
                           size(top), -1, false},
                          nothing);
  for (Index i = 0; i < top; ++i) std::fill_n(at(i, top), panel, 0.0);

  double* panel_rows = &matrix_[triangular_size(size(top) / panel)];
  for (Index i = top; i < end; ++i) {
    std::fill(at(i, top), at(i, i), 0.0);
    kernels_->add_product_row(
        {at(top, i), stride, at(top, 0), stride, at(i, 0), 0, 1, width, size(i - top), -1, false});
    if (!(*at(i, i) > 0)) return false;
    const double gain = 1 / std::sqrt(*at(i, i));
    for (Index above = top; above < i; ++above) *at(above, i) = 0;
    VectorXd::Map(at(i, 0), index(width)) *= gain;
    *at(i, i) = gain;
    for (Index j = 0; j <= i; ++j) panel_rows[(j * height) + i - top] = *at(i, j);
  }
  const Panel rows = rows_from(top);
  for (Index j = 0; j < end; ++j) precisions_[j] += rows.col(j).squaredNorm();
  return true;
}

void LiveFactor::add(const VectorXd& r, double scale, MatrixXd& riders) {
  apply(r, z_);
  variances_ = scale * (variances_ + r.cwiseAbs2());
  if (diagonal_) {
    add_diagonal(scale, riders);
  } else {
    add_full(scale, riders);
  }
  find_log_determinant();
  // An error in C fades as C's old rows do. This step's is a rounding of W's largest terms.
  error_ = (scale * error_) + (std::numeric_limits<double>::epsilon() * std::sqrt(inflation()) *
                               (1 + z_.squaredNorm()));
}

// With z = W r, the new covariance is W^-1 (I + z z') W^-T. The inverse Cholesky factor of I + z z'
// takes v to sqrt(t_(i-1) / t_i) (v_i - z_i / t_(i-1) * sum of z_j v_j over j < i), where t_i is 1
// plus the sum of z_j^2 over j <= i. Applying that to each column of W costs O(d).
void LiveFactor::add_full(double scale, MatrixXd& riders) {
  double t = 1;
  for (Index i = 0; i < features_; ++i) {
    const double next = t + (z_[i] * z_[i]);
    row_pulls_[i] = z_[i] / t;
    row_scales_[i] = std::sqrt(t / (next * scale));
    t = next;
  }
  const auto transform = [&](double* entries, Index first, double& sum) {
    double running = sum;
    double squares = 0;
#pragma GCC unroll 8
    for (Index i = 0; i < height; ++i) {
      const double old = entries[i];
      const double updated = row_scales_[first + i] * (old - (row_pulls_[first + i] * running));
      running += z_[first + i] * old;
      squares += updated * updated;
      entries[i] = updated;
    }
    sum = running;
    return squares;
  };
  sums_.setZero();
  precisions_.setZero();
  double* entries = matrix_.data();
  for (Index first = 0; first < features_; first += height) {
    for (Index j = 0; j < first + height; ++j, entries += height) {
      precisions_[j] += transform(entries, first, sums_[j]);
    }
  }
  for (Index k = 0; k < riders.cols(); ++k) {
    double sum = 0;
    for (Index first = 0; first < features_; first += height)
      transform(&riders(first, k), first, sum);
  }
}

void LiveFactor::add_diagonal(double scale, MatrixXd& riders) {
  row_scales_ = (scale * (1 + z_.array().square())).rsqrt();
  Eigen::Map<VectorXd> gains(matrix_.data(), z_.size());
  gains.array() *= row_scales_.array();
  precisions_ = gains.cwiseAbs2();
  riders.array().colwise() *= row_scales_.array();
}

bool LiveFactor::is_accurate() const {
  constexpr double most_error = 1e-8;
  // As in `condition_number`, d times the inflation bounds the condition number.
  const double tolerated =
      std::max(condition_limit / static_cast<double>(features_), 2 * first_inflation_);
  return error_ < most_error && inflation() < tolerated;
}

}  // namespace discriminant::detail
