#include "gaussian/missing_values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {
namespace {

__attribute__((noinline)) double long_dot(const double* a, const double* b, std::size_t count) {
  return VectorXd::Map(a, index(count)).dot(VectorXd::Map(b, index(count)));
}

double dot(const double* a, const double* b, std::size_t count) {
  if (count >= panel) return long_dot(a, b, count);
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace

MissingColumns centre_and_find_missing(const void* row, const double* centre,
                                       const VectorXd& root_precisions, double* residuals,
                                       std::uint32_t* columns) {
  const std::size_t missing = kernels().centre_incomplete_row(
      row, centre, size(root_precisions.size()), residuals, columns);
  std::size_t kept = 0;
  for (std::size_t a = 0; a < missing; ++a) {
    const std::uint32_t j = columns[kept] = columns[a];
    kept += root_precisions[j] > 0 ? 1U : 0U;
  }
  return {columns, kept};
}

InverseCovariance::InverseCovariance(const Whitener& whitener, Form form, TaskRunner& runner)
    : whitener_(whitener),
      form_(form),
      deviations_(whitener.root_precisions()),
      log_root_precisions_(deviations_),
      zeros_(padded(size(deviations_.size()))) {
  const Index d = deviations_.size();
  for (Index j = 0; j < d; ++j) {
    if (deviations_[j] == 0) continue;
    log_root_precisions_[j] = std::log(deviations_[j]);
    deviations_[j] = 1 / deviations_[j];
  }
  if (form == Form::diagonal) return;
  columns_.setZero(index(zeros_.size()), index(zeros_.size()));
  for (Index j = 0; j < d; ++j) {
    for (Index i = j; i < d; ++i) {
      columns_(i, j) = whitener.matrix()[triangular_position(size(i), size(j))] * deviations_[j];
    }
  }
  columns_ = inner_products(columns_, columns_, runner);
  for (Index j = 0; j < d; ++j) {
    for (Index i = 0; i < d; ++i) columns_(i, j) *= whitener.root_precisions()[i];
  }
}

double InverseCovariance::squared_length(const double* r) const {
  const Affine function{zeros_.data(), whitener_.matrix().data(), zeros_.data()};
  const Map map{form_ == Form::diagonal ? Shape::diagonal : Shape::triangular,
                size(deviations_.size()), 1, &function, nullptr};
  double length = 0;
  kernels().evaluate_row(map, r, Precision::float64, 0, 1, &length);
  return length;
}

MissingBlock::MissingBlock(const InverseCovariance& inverse, MissingColumns missing_columns,
                           double* scratch)
    : inverse_(inverse),
      missing_(missing_columns),
      coupled_(inverse.form_ == Form::diagonal ? 0 : missing_columns.count),
      work_(scratch),
      factor_(scratch + coupled_) {
  for (std::size_t a = 0; a < coupled_; ++a) {
    const double* column = &inverse.columns_(0, missing_columns.columns[a]);
    double pivot = 1;
    for (std::size_t b = 0; b < a; ++b) {
      const std::uint32_t j = missing_columns.columns[b];
      const double rest = (column[j] * inverse.deviations_[j]) - dot(work_, row(b), b);
      work_[b] = rest;
      pivot -= rest * (row(a)[b] = rest * row(b)[b]);
    }
    pivot = std::max(std::numeric_limits<double>::epsilon(), pivot);
    min_pivot_ = std::min(min_pivot_, pivot);
    row(a)[a] = 1 / pivot;
  }
}

// det C_OO = det C det P_MM.
double MissingBlock::observed_log_determinant() const {
  double sum = inverse_.whitener_.log_determinant();
  double product = 1;
  for (std::size_t a = 0; a < missing_.count; ++a) {
    sum += 2 * inverse_.log_root_precisions_[missing_.columns[a]];
    if (coupled_ > 0) product *= row(a)[a];
    if (product > 1e200) sum -= std::log(std::exchange(product, 1.0));
  }
  return sum - std::log(product);
}

void MissingBlock::score(const double* r, const double* linear, std::size_t classes,
                         double* scratch, double* values) const {
  kernels().score_incomplete_linear(
      {r, size(inverse_.deviations_.size()), missing_.columns, missing_.count, linear,
       padded(classes), classes, inverse_.deviations_.data(), coupled_ > 0 ? factor_ : nullptr,
       inverse_.columns_.data(), size(inverse_.columns_.rows()), scratch},
      values);
}

void MissingBlock::fill(double* r) const {
  for (std::size_t a = 0; a < coupled_; ++a) {
    const double product =
        long_dot(&inverse_.columns_(0, missing_.columns[a]), r, size(inverse_.deviations_.size()));
    work_[a] = product - dot(row(a), work_, a);
  }
  for (std::size_t a = 0; a < coupled_; ++a) work_[a] *= row(a)[a];
  for (std::size_t a = coupled_; a-- > 0;) {
    const double solved = work_[a];
    for (std::size_t b = 0; b < a; ++b) work_[b] -= row(a)[b] * solved;
    r[missing_.columns[a]] = -solved * inverse_.deviations_[missing_.columns[a]];
  }
}

// L is first overwritten by N = L^-1. Then P_MM^-1 = N' D^-1 N, up to the scaling of the columns.
void MissingBlock::add_covariance(double weight, double* packed) && {
  const Packing packing{Form::full, size(inverse_.deviations_.size())};
  for (std::size_t a = 0; a < coupled_; ++a) {
    double* own = row(a);
    for (std::size_t c = 0; c < a; ++c) {
      const double entry = -own[c];
      for (std::size_t b = 0; b < c; ++b) own[b] += entry * row(c)[b];
      own[c] = entry;
    }
  }
  for (std::size_t b = 0; b < coupled_; ++b) {
    for (std::size_t c = 0; c < b; ++c) work_[c] = row(b)[b] * row(b)[c];
    work_[b] = row(b)[b];
    for (std::size_t a = b + 1; a < coupled_; ++a) {
      const double entry = row(a)[a] * row(a)[b];
      for (std::size_t c = 0; c <= b; ++c) work_[c] += entry * row(a)[c];
    }
    const std::uint32_t j = missing_.columns[b];
    const double scale = weight * inverse_.deviations_[j];
    for (std::size_t c = 0; c <= b; ++c) {
      const std::uint32_t i = missing_.columns[c];
      packed[packing.start(i) + (j - i)] += scale * work_[c] * inverse_.deviations_[i];
    }
  }
}

}  // namespace discriminant::detail
