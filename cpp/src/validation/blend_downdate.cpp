// A blended class has the covariance (1 - s) own + s W / v, where W is the pooled scatter. Without
// a row of another class, with u and a as in downdate.cpp, that becomes B - s a u u' / (v - 1).
// Here B = (1 - s) own + s W / (v - 1) is the same for every row, so it is factored once.

#include "validation/blend_downdate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solve/estimate.hpp"
#include "support/checks.hpp"
#include "validation/log_product.hpp"

namespace discriminant::detail {

BlendDowndater::BlendDowndater(const Gaussians& gaussians, const Moments& moments,
                               const Options& options, const Findings& findings, TaskRunner& runner)
    : gaussians_(gaussians), columns_(moments.classes), zeros_(padded(moments.features)) {
  const auto& blended = findings.blended_classes;
  std::vector<Index> regular;
  for (std::size_t c = 0; c < moments.classes; ++c) {
    if (std::binary_search(blended.begin(), blended.end(), c)) continue;
    columns_[c] = index(regular.size());
    regular.push_back(index(c));
  }
  Covariance pooled = within_covariance(moments, options);
  const double divisor = pooled_divisor(moments, options);
  for (std::size_t i = 0; i < blended.size(); ++i) {
    const std::size_t k = blended[i];
    const double pull = findings.blend_shares[i] / (divisor - 1);
    const Packing packing = pooled.view().packing();
    const VectorXd grown =
        VectorXd::Map(gaussians.parameters.covariances[k].data(), index(packing.entries())) +
        (pull * pooled.entries());
    Whitener whitener = Whitener::of({grown.data(), packing}, findings.dropped, runner)
                            .value_or(gaussians.whiteners[k]);
    MatrixXd gaps =
        gaussians.means_about(gaussians.means().col(index(k)))(Eigen::indexing::all, regular);
    gaps.colwise() -= gaussians.remainders().col(index(k));
    Solved solved = whitener.solve(gaps, runner);
    if (!packing.diagonal()) gaps = std::move(solved.columns);
    classes_.push_back(
        {index(k), pull, std::move(whitener), std::move(gaps), std::move(solved.squared_lengths)});
  }
  for (const Blended& own : classes_) {
    functions_.push_back({zeros_.data(), own.whitener.matrix().data(), zeros_.data()});
  }
}

/// a, for a row of class c.
double BlendDowndater::inflation(Index c) const {
  const double count = gaussians_.parameters.weights[size(c)];
  return count / std::max(count - 1, 1.0);
}

double BlendDowndater::growth(const Blended& blended) const {
  return blended.whitener.log_determinant() - gaussians_.whitener(blended.k).log_determinant();
}

void BlendDowndater::apply(const double* rows, std::size_t count, const std::int32_t* labels,
                           double* tile) const {
  const Index features = gaussians_.features();
  MatrixXd residuals(features, index(count));
  for (std::size_t i = 0; i < count; ++i) {
    residuals.col(index(i)) =
        (VectorXd::Map(rows + (i * zeros_.size()), features) - gaussians_.means().col(labels[i])) -
        gaussians_.remainders().col(labels[i]);
  }
  if (gaussians_.structure().diagonal()) return apply_diagonal(residuals, labels, tile);
  apply_full(residuals, labels, tile);
}

void BlendDowndater::apply_diagonal(const MatrixXd& residuals, const std::int32_t* labels,
                                    double* tile) const {
  VectorXd left;
  for (const Blended& own : classes_) {
    const auto gains = own.whitener.gains().array();
    for (Index i = 0; i < residuals.cols(); ++i) {
      const auto u = residuals.col(i).array();
      const auto z = (u + own.gaps.col(columns_[size(labels[i])]).array()) * gains;
      left = 1 - ((u * gains).square() * (own.pull * inflation(labels[i])));
      tile[(size(own.k) * kernels().tile_rows) + size(i)] =
          growth(own) + (z.square() / left.array()).sum() + log_product(left);
    }
  }
}

// The row lies u + g from the blended class's mean.
void BlendDowndater::apply_full(const MatrixXd& residuals, const std::int32_t* labels,
                                double* tile) const {
  const std::size_t features = size(residuals.rows());
  const std::size_t height = kernels().tile_rows;
  Buffer scratch((features + classes_.size()) * height);
  double* lengths = &scratch[features * height];  // u' B^-1 u
  const bool finite = kernels().evaluate_tiles(
      {Shape::triangular, features, functions_.size(), functions_.data(), nullptr},
      row_major(residuals.data(), size(residuals.cols()), features), 0, 1, scratch.data(), lengths);
  if (!finite) refuse_far_means();
  for (const Blended& own : classes_) {
    for (Index i = 0; i < residuals.cols(); ++i) {
      const Index c = columns_[size(labels[i])];
      const double pull = own.pull * inflation(labels[i]);
      const double along = residuals.col(i).dot(own.gaps.col(c));
      const double cross = lengths[i] + along;
      const double left = 1 - (pull * lengths[i]);
      tile[(size(own.k) * height) + size(i)] = growth(own) + (cross + along + own.separations[c]) +
                                               (pull * cross * cross / left) + std::log(left);
    }
    lengths += height;
  }
}

}  // namespace discriminant::detail
