#include "gaussian/rank.hpp"

#include <cmath>
#include <limits>

namespace discriminant::detail {
namespace {

/// By power iteration, from a fixed start that has no pattern in common with real data.
template <class Multiply>
double largest_eigenvalue(Index features, const Multiply& multiply) {
  VectorXd v = VectorXd::NullaryExpr(
      features, [](Index j) { return std::sin(static_cast<double>((j + 1) * (j + 2))); });
  for (int step = 0; step < 12; ++step) v = multiply(v.normalized());
  return v.norm();
}

}  // namespace

double rounding(Packing packing) {
  return 16 * static_cast<double>(packing.length(0)) * std::numeric_limits<double>::epsilon();
}

VectorXd noise_levels(CovarianceView covariance, const VectorXd& mean_sizes,
                      const std::vector<double>& input_epsilons) {
  const VectorXd deviations = covariance.variances().cwiseSqrt();
  const double relative = rounding(covariance.packing());
  return VectorXd::NullaryExpr(deviations.size(), [&](Index j) {
    const double input = 2 * input_epsilons[size(j)];
    const double varying = std::sqrt(relative + (input * input)) * deviations[j];
    const double fixed = input * mean_sizes[j];
    const double squares = (varying * varying) + (fixed * fixed);
    return std::isnormal(squares) ? std::sqrt(squares) : std::hypot(varying, fixed);
  });
}

bool clears_noise(const Whitener& whitener, const VectorXd& noise) {
  return (whitener.gains().array() * noise.array() < 1).all();
}

double condition_number(CovarianceView covariance, const Whitener& whitener, double limit,
                        TaskRunner& runner) {
  if (covariance.diagonal()) return 1;
  const Index features = covariance.features();
  const VectorXd deviations = covariance.variances().cwiseSqrt();
  // The traces of the correlation matrix and its inverse bound their largest eigenvalues. The
  // inverse of a diagonal plus low rank is also below that of the diagonal.
  const VectorXd inflations = whitener.gains().cwiseProduct(deviations).cwiseAbs2();
  const bool by_diagonal =
      whitener.woodbury() != nullptr && !whitener.woodbury()->has_dense_columns();
  const double bound =
      static_cast<double>(features) * (by_diagonal ? inflations.maxCoeff() : inflations.sum());
  if (bound < limit) return bound;

  const VectorXd scales = (whitener.gains().array() > 0).select(deviations.cwiseInverse(), 0);
  const auto correlate = [&](const VectorXd& v) -> VectorXd {
    return covariance.times(v.cwiseProduct(scales), runner).cwiseProduct(scales);
  };
  const auto decorrelate = [&](const VectorXd& v) -> VectorXd {
    return whitener.solve(v.cwiseProduct(deviations), runner).columns.cwiseProduct(deviations);
  };
  return largest_eigenvalue(features, correlate) * largest_eigenvalue(features, decorrelate);
}

}  // namespace discriminant::detail
