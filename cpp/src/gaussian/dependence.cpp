// Pivoted elimination finds the columns that others determine. The gaps between the class means go
// through the same elimination, and what is left of them tells whether such a column separates.

#include "gaussian/dependence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gaussian/cholesky.hpp"
#include "gaussian/rank.hpp"
#include "statistics/limits.hpp"

namespace discriminant::detail {
namespace {

using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

/// The first column whose remaining variance, in units of its noise, is near the largest; -1 if
/// none is above its noise. Taking the very largest would let rounding choose between equals. This
/// way the later of two duplicates is dropped, whatever their units.
Index choose_pivot(const VectorXd& remaining, const VectorXd& inverse_noise) {
  constexpr double near = 0.3;
  const VectorXd ratios = remaining.cwiseProduct(inverse_noise.cwiseAbs2());
  const double needed = std::max(1.0, near * ratios.maxCoeff());
  const auto found =
      std::find_if(ratios.begin(), ratios.end(), [&](double r) { return r > needed; });
  return found == ratios.end() ? -1 : found - ratios.begin();
}

/// The elimination of diag(D) + V'V, as a filter: a row is V'z plus independent noise of variance
/// D, and each column that is eliminated tells something of z. This is Potter's square-root update.
class RowFilter {
 public:
  RowFilter(const LowRank& covariance, const MatrixXd& gaps)
      : covariance_(covariance),
        gaps_(gaps),
        root_(MatrixXd::Identity(covariance.factor.rank(), covariance.factor.rank())),
        estimates_(MatrixXd::Zero(root_.rows(), gaps.cols())) {}

  /// Column j's deviation given those eliminated so far.
  [[nodiscard]] double deviation(Index j) const {
    return std::hypot(std::sqrt(covariance_.diagonal[j]),
                      (root_.transpose() * covariance_.factor.column(j)).stableNorm());
  }

  /// Returns p, where V'p is the column's row of the Cholesky factor. Adds to the gaps' squared
  /// `distances`.
  VectorXd eliminate(Index j, VectorXd& distances) {
    const VectorXd column = covariance_.factor.column(j);
    const double own = std::sqrt(covariance_.diagonal[j]);
    const VectorXd unknown = root_.transpose() * column;
    const double whole = std::hypot(own, unknown.stableNorm());
    VectorXd pull = root_ * (unknown / whole);
    const VectorXd whitened =
        (gaps_.row(j).transpose() - (estimates_.transpose() * column)) / whole;
    estimates_.noalias() += pull * whitened.transpose();
    root_.noalias() -= pull * (unknown / (whole + own)).transpose();
    distances += whitened.cwiseAbs2();
    return pull;
  }

  /// Of z, for each gap.
  [[nodiscard]] const MatrixXd& estimates() const { return estimates_; }

 private:
  const LowRank& covariance_;
  const MatrixXd& gaps_;
  MatrixXd root_;  // of the covariance of z
  MatrixXd estimates_;
};

class Search {
 public:
  Search(CovarianceView covariance, const VectorXd& noise, const std::vector<std::size_t>& left_out,
         MatrixXd gaps, TaskRunner& runner)
      : noise_(noise),
        left_out_(left_out),
        runner_(runner),
        rounding_(rounding(covariance.packing())),
        gaps_(std::move(gaps)),
        varies_(covariance.variances().cwiseSqrt().array() > noise.array()),
        settled_(covariance.diagonal() ? varies_ : Flags::Zero(noise.size())),
        distances_(VectorXd::Zero(gaps_.cols())),
        slack_(VectorXd::Zero(noise.size())) {
    for (const std::size_t j : left_out) {
      varies_[index(j)] = false;
      settled_[index(j)] = true;
    }
    if (const LowRank* low_rank = covariance.low_rank()) {
      eliminate(*low_rank);
    } else if (!covariance.diagonal()) {
      eliminate(covariance);
    }
  }

  [[nodiscard]] Dependence verdict() const {
    Dependence dependence;
    for (Index j = 0; j < noise_.size(); ++j) {
      if (settled_[j]) continue;
      const bool agree = (gaps_.row(j).transpose().array().abs() <=
                          noise_[j] + (slack_[j] * distances_.array().sqrt()))
                             .all();
      (agree ? dependence.redundant : dependence.separating).push_back(size(j));
    }
    return dependence;
  }

 private:
  /// Calls `step(j, units)` for each pivot, which must bring the scaled `remaining` up to date.
  template <class Step>
  void pivot(const VectorXd& scales, const VectorXd& remaining, const Step& step) {
    const VectorXd units = varies_.select(scales.cwiseInverse(), 0);
    const VectorXd inverse_noise = varies_.select(units.cwiseQuotient(noise_), 0);
    for (Index j = 0; (j = choose_pivot(remaining, inverse_noise)) >= 0;) {
      runner_.checkpoint();
      step(j, units);
      settled_[j] = true;
    }
    slack_ = (remaining.array().abs() + rounding_).sqrt() * units.array();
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
    // No other column can explain the part D of a variance, so these are kept in any order.
    const Flags safe = varies_ && covariance.diagonal.cwiseSqrt().array() > noise_.array();
    if ((safe == varies_).all()) {
      settled_ = settled_ || safe;
      return;
    }
    // Each pivot reads all of V, where the packed matrix is updated in blocks.
    const RowFactor& v = covariance.factor;
    const Packing packing{Form::full, size(v.features())};
    if (4 * v.rank() > v.features() && matrices_fit(packing.features, 1, {false, Form::full})) {
      return eliminate({covariance.packed(runner_).data(), packing});
    }

    RowFilter filter(covariance, gaps_);
    const VectorXd scales = unit_scales(covariance.variances);
    VectorXd remaining = covariance.variances.cwiseProduct(scales).cwiseProduct(scales);
    if (safe.any()) {
      for (Index j = 0; j < safe.size(); ++j) {
        runner_.checkpoint();
        if (safe[j]) filter.eliminate(j, distances_);
      }
      settled_ = settled_ || safe;
      for (Index j = 0; j < safe.size(); ++j) {
        runner_.checkpoint();
        remaining[j] = settled_[j] ? 0 : std::pow(filter.deviation(j) * scales[j], 2);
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
  MatrixXd gaps_;  // given the settled columns; a constant column's covariances are only noise
  Flags varies_;
  Flags settled_;
  VectorXd distances_;  // of the gaps, squared, within the kept columns
  VectorXd slack_;      // error of a gap, per unit of distance
};

}  // namespace

Dependence find_dependence(CovarianceView covariance, const VectorXd& noise,
                           const std::vector<std::size_t>& left_out, MatrixXd gaps,
                           TaskRunner& runner) {
  return Search(covariance, noise, left_out, std::move(gaps), runner).verdict();
}

}  // namespace discriminant::detail
