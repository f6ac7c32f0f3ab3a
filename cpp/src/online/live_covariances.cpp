#include "online/live_covariances.hpp"

#include <algorithm>
#include <utility>

#include "solve/estimate.hpp"
#include "solve/options.hpp"

namespace discriminant::detail {
namespace {

/// What scatter k, as stored, is multiplied by. A single row has no scatter, whatever its divisor.
double share_of(const Moments& moments, std::size_t k, double divisor) {
  return divisor > 0 ? moments.fades[k] / divisor : 0;
}

}  // namespace

LiveCovariances::LiveCovariances(const Moments& moments, Options options)
    : options_(std::move(options)),
      structure_(Structure::of(options_.kind)),
      features_(index(moments.features)),
      stride_(index(moments.stride)),
      seen_classes_(static_cast<double>(moments.seen_classes())),
      shares_(moments.scatter_count()),
      within_(options_.pooling > 0 ? Moments::scatter_size(moments.features, structure_) : 0),
      matrix_(Moments::scatter_size(moments.features, structure_)),
      scales_(features_) {}

// The automatic amount depends on a class's weight, which fades with the others' rows too.
bool LiveCovariances::are_coupled() const {
  return options_.pooling > 0 ||
         (options_.auto_shrinkage && options_.half_life && !options_.class_forgetting);
}

void LiveCovariances::add_scatters(const Moments& moments, std::size_t first, std::size_t count,
                                   Buffer& to) const {
  if (structure_.form == moments.stored().form) {
    return kernels_.add_product_row(
        {&shares_[first], 1, &moments.scatters[moments.scatter_offset(first)],
         moments.scatter_size(), to.data(), 0, 1, to.size(), count, 1, false});
  }
  for (std::size_t k = first; k < first + count; ++k) {
    for (std::size_t j = 0; j < moments.features; ++j)
      to[j] += shares_[k] * moments.square_sum(k, j);
  }
}

void LiveCovariances::pool(const Moments& moments) {
  const double total = moments.total_weight();
  freedom_ = total - seen_classes_;
  Buffer& pooled = structure_.per_class ? within_ : matrix_;
  if (pooled.empty()) return;
  const double divisor = total - (options_.ddof * seen_classes_);
  for (std::size_t k = 0; k < shares_.size(); ++k) {
    shares_[k] = share_of(moments, k, sums_covariances(options_) ? moments.weights[k] : divisor);
    if (structure_.per_class) shares_[k] *= options_.pooling;
  }
  std::fill(pooled.begin(), pooled.end(), 0.0);
  add_scatters(moments, 0, shares_.size(), pooled);
}

double* LiveCovariances::estimate(const Moments& moments, std::size_t k) {
  if (!structure_.per_class) {
    shrink(freedom_);
    return matrix_.data();
  }
  std::fill(std::copy(within_.begin(), within_.end(), matrix_.begin()), matrix_.end(), 0.0);
  shares_[k] = (1 - options_.pooling) * share_of(moments, k, moments.weights[k] - options_.ddof);
  add_scatters(moments, k, 1, matrix_);
  shrink(class_freedom(moments.weights[k], freedom_, options_.pooling));
  return matrix_.data();
}

double LiveCovariances::automatic_share(double freedom) {
  double columns = 0;
  for (Index j = 0; j < features_; ++j) {
    const double variance = matrix_[size(j * (stride_ + 1))];
    const bool varies = variance >= Moments::quiet_variance;
    scales_[j] = varies ? 1 / std::sqrt(variance) : 0;
    columns += varies ? 1 : 0;
  }
  double squares = 0;
  for (Index i = 0; i + 1 < features_; ++i) {
    squares += squared_correlations(&matrix_[size(i * (stride_ + 1))], scales_, i);
  }
  return oracle_shrinkage(squares, columns, freedom);
}

void LiveCovariances::shrink(double freedom) {
  const double share = options_.auto_shrinkage ? automatic_share(freedom) : options_.shrinkage;
  if (share == 0) return;
  Eigen::Map<VectorXd, 0, Eigen::InnerStride<>> variances(matrix_.data(), features_,
                                                          Eigen::InnerStride<>(stride_ + 1));
  scales_ = variances;
  aim_shrinkage(scales_, options_);
  VectorXd::Map(matrix_.data(), features_ * stride_) *= 1 - share;
  variances += share * scales_;
}

}  // namespace discriminant::detail
