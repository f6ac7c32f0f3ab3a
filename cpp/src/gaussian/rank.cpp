#include "gaussian/rank.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "gaussian/cholesky.hpp"
#include "statistics/limits.hpp"

namespace discriminant::detail {
namespace {

/// Estimates it by power iteration. The start vector is fixed, so results repeat, and irregular, so
/// it is unlikely to be orthogonal to the leading eigenvector.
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

bool exceeds_noise(const Whitener& whitener, const VectorXd& noise) {
  return (whitener.root_precisions().array() * noise.array() < 1).all();
}

double condition_number(CovarianceView covariance, const Whitener& whitener, double limit,
                        TaskRunner& runner) {
  if (covariance.diagonal()) return 1;
  const Index features = covariance.features();
  const VectorXd deviations = covariance.variances().cwiseSqrt();
  // The traces of the correlation matrix and of its inverse bound their largest eigenvalues. For a
  // diagonal plus low rank, the inverse of the diagonal alone gives a tighter bound.
  const VectorXd inflations = whitener.root_precisions().cwiseProduct(deviations).cwiseAbs2();
  const bool by_diagonal =
      whitener.woodbury() != nullptr && !whitener.woodbury()->has_dense_columns();
  const double bound =
      static_cast<double>(features) * (by_diagonal ? inflations.maxCoeff() : inflations.sum());
  if (bound < limit) return bound;

  const VectorXd scales =
      (whitener.root_precisions().array() > 0).select(deviations.cwiseInverse(), 0);
  const auto correlate = [&](const VectorXd& v) -> VectorXd {
    return covariance.times(v.cwiseProduct(scales), runner).cwiseProduct(scales);
  };
  const auto decorrelate = [&](const VectorXd& v) -> VectorXd {
    return whitener.solve(v.cwiseProduct(deviations), runner).columns.cwiseProduct(deviations);
  };
  return largest_eigenvalue(features, correlate) * largest_eigenvalue(features, decorrelate);
}

namespace {

// The search for dependent columns is a Cholesky factorisation with pivoting: the columns that are
// never chosen as pivots are determined by the others. The differences between the class means
// (`gaps`) go through the same elimination, and their residuals tell whether such a column
// separates the classes.

using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

/// The first column whose remaining variance, relative to its noise variance, is near the largest
/// such ratio; -1 if none exceeds its noise. Taking exactly the largest would let rounding break
/// ties. This way the later of two duplicate columns is dropped, whatever their units.
Index choose_pivot(const VectorXd& remaining, const VectorXd& inverse_noise) {
  constexpr double near = 0.3;
  const VectorXd ratios = remaining.cwiseProduct(inverse_noise.cwiseAbs2());
  const double needed = std::max(1.0, near * ratios.maxCoeff());
  const auto found =
      std::find_if(ratios.begin(), ratios.end(), [&](double r) { return r > needed; });
  return found == ratios.end() ? -1 : found - ratios.begin();
}

/// Cholesky elimination of diag(D) + V'V without forming it, by Potter's square-root Kalman filter.
/// A row is modelled as V'z plus independent noise with variances D, where z is standard normal.
/// Eliminating a column is then a measurement update of z.
class SquareRootFilter {
 public:
  SquareRootFilter(const LowRank& covariance, const MatrixXd& gaps)
      : covariance_(covariance),
        gaps_(gaps),
        root_(MatrixXd::Identity(covariance.factor.rank(), covariance.factor.rank())),
        estimates_(MatrixXd::Zero(root_.rows(), gaps.cols())) {}

  /// Column j's standard deviation given the columns eliminated so far.
  [[nodiscard]] double deviation(Index j) const {
    return std::hypot(std::sqrt(covariance_.diagonal[j]),
                      (root_.transpose() * covariance_.factor.column(j)).stableNorm());
  }

  /// Eliminates column j and returns p, where V'p is its row of the Cholesky factor. Adds its
  /// contribution to `distances`, the squared Mahalanobis lengths of the mean differences.
  VectorXd eliminate(Index j, VectorXd& distances) {
    const VectorXd column = covariance_.factor.column(j);
    const double own = std::sqrt(covariance_.diagonal[j]);
    const VectorXd unknown = root_.transpose() * column;
    const double whole = std::hypot(own, unknown.stableNorm());
    VectorXd gain = root_ * (unknown / whole);
    const VectorXd whitened =
        (gaps_.row(j).transpose() - (estimates_.transpose() * column)) / whole;
    estimates_.noalias() += gain * whitened.transpose();
    root_.noalias() -= gain * (unknown / (whole + own)).transpose();
    distances += whitened.cwiseAbs2();
    return gain;
  }

  /// The conditional mean of z, with a column for each mean difference.
  [[nodiscard]] const MatrixXd& estimates() const { return estimates_; }

 private:
  const LowRank& covariance_;
  const MatrixXd& gaps_;
  MatrixXd root_;  // a square root of the conditional covariance of z
  MatrixXd estimates_;
};

class DependenceSearch {
 public:
  DependenceSearch(CovarianceView covariance, const VectorXd& noise,
                   const std::vector<std::size_t>& left_out, MatrixXd gaps, TaskRunner& runner)
      : noise_(noise),
        left_out_(left_out),
        runner_(runner),
        rounding_(rounding(covariance.packing())),
        gaps_(std::move(gaps)),
        varies_(covariance.variances().cwiseSqrt().array() > noise.array()),
        resolved_(covariance.diagonal() ? varies_ : Flags::Zero(noise.size())),
        distances_(VectorXd::Zero(gaps_.cols())),
        gap_error_(VectorXd::Zero(noise.size())) {
    for (const std::size_t j : left_out) {
      varies_[index(j)] = false;
      resolved_[index(j)] = true;
    }
    if (const LowRank* low_rank = covariance.low_rank()) {
      eliminate(*low_rank);
    } else if (!covariance.diagonal()) {
      eliminate(covariance);
    }
  }

  [[nodiscard]] Dependence result() const {
    Dependence dependence;
    for (Index j = 0; j < noise_.size(); ++j) {
      if (resolved_[j]) continue;
      const bool agree = (gaps_.row(j).transpose().array().abs() <=
                          noise_[j] + (gap_error_[j] * distances_.array().sqrt()))
                             .all();
      (agree ? dependence.redundant : dependence.separating).push_back(size(j));
    }
    return dependence;
  }

 private:
  /// Chooses pivots until no column varies above its noise. For each it calls `step(j, units)`,
  /// which must eliminate column j and update `remaining`, the scaled conditional variances.
  /// `units` undoes the scaling.
  template <class Step>
  void pivot(const VectorXd& scales, const VectorXd& remaining, const Step& step) {
    const VectorXd units = varies_.select(scales.cwiseInverse(), 0);
    const VectorXd inverse_noise = varies_.select(units.cwiseQuotient(noise_), 0);
    for (Index j = 0; (j = choose_pivot(remaining, inverse_noise)) >= 0;) {
      runner_.checkpoint();
      step(j, units);
      resolved_[j] = true;
    }
    gap_error_ = (remaining.array().abs() + rounding_).sqrt() * units.array();
  }

  void eliminate(CovarianceView covariance) {
    Cholesky cholesky(covariance, left_out_, runner_);
    pivot(cholesky.scales(), cholesky.remaining(), [&](Index j, const VectorXd& units) {
      const VectorXd row = cholesky.eliminate(j).cwiseProduct(units);
      const VectorXd whitened = gaps_.row(j) / row[j];
      gaps_.noalias() -= row * whitened.transpose();
      distances_ += whitened.cwiseAbs2();
    });
  }

  void eliminate(const LowRank& covariance) {
    // No other column can explain the part D of a variance, so a column whose D exceeds its noise
    // is kept whatever the order of elimination.
    const Flags safe = varies_ && covariance.diagonal.cwiseSqrt().array() > noise_.array();
    if ((safe == varies_).all()) {
      resolved_ = resolved_ || safe;
      return;
    }
    // The filter reads all of V for each pivot. If V has many rows, it is faster to form the dense
    // matrix and use the blocked Cholesky.
    const RowFactor& v = covariance.factor;
    const Packing packing{Form::full, size(v.features())};
    if (4 * v.rank() > v.features() && matrices_fit(packing.features, 1, {false, Form::full})) {
      return eliminate({covariance.packed(runner_).data(), packing});
    }

    SquareRootFilter filter(covariance, gaps_);
    const VectorXd scales = unit_scales(covariance.variances);
    VectorXd remaining = covariance.variances.cwiseProduct(scales).cwiseProduct(scales);
    if (safe.any()) {
      for (Index j = 0; j < safe.size(); ++j) {
        runner_.checkpoint();
        if (safe[j]) filter.eliminate(j, distances_);
      }
      resolved_ = resolved_ || safe;
      for (Index j = 0; j < safe.size(); ++j) {
        runner_.checkpoint();
        remaining[j] = resolved_[j] ? 0 : std::pow(filter.deviation(j) * scales[j], 2);
      }
    }
    pivot(scales, remaining, [&](Index j, const VectorXd& /*units*/) {
      const MatrixXd row = v.transposed_times(filter.eliminate(j, distances_), runner_);
      remaining -= row.cwiseProduct(scales).cwiseAbs2();
      remaining[j] = 0;
    });
    gaps_ -= varies_.cast<double>().matrix().asDiagonal() *
             v.transposed_times(filter.estimates(), runner_);
  }

  const VectorXd& noise_;
  const std::vector<std::size_t>& left_out_;
  TaskRunner& runner_;
  double rounding_;
  // The mean differences less their regression on the pivots; constant columns are not regressed,
  // as their covariances are only noise.
  MatrixXd gaps_;
  Flags varies_;
  Flags resolved_;
  // Squared Mahalanobis lengths of the mean differences, over the pivots.
  VectorXd distances_;
  // The rounding error of a residual mean difference, per unit of Mahalanobis length.
  VectorXd gap_error_;
};

}  // namespace

Dependence find_dependence(CovarianceView covariance, const VectorXd& noise,
                           const std::vector<std::size_t>& left_out, MatrixXd gaps,
                           TaskRunner& runner) {
  return DependenceSearch(covariance, noise, left_out, std::move(gaps), runner).result();
}

}  // namespace discriminant::detail
