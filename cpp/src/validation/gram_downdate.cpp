// Leave-one-out for wide data with shrinkage, in Gram form. Let z be a row minus its class's mean.
// Without row i of a class of n rows, each other z of that class grows by z_i / (n - 1), and row i
// minus the new mean is n z_i / (n - 1). So the inner products that a refit needs follow from the
// Gram matrix of all z and all means, with the columns scaled by the shrinkage target.
//
// If the target is a multiple of the identity, removing a row changes only that multiple, and one
// Gram matrix serves every row. A diagonal target changes in each column, so each row needs its
// own.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "gaussian/cholesky.hpp"
#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "solve/estimate.hpp"
#include "solve/options.hpp"
#include "support/table_access.hpp"
#include "validation/downdate.hpp"

namespace discriminant::detail {
namespace {

/// A difference smaller than this fraction of its terms has lost too many digits.
constexpr double min_relative_difference = 1e-6;
/// The rounding error of a larger squared length would show in the posteriors.
constexpr double max_squared_length = 1e9;

class GramDowndater {
 public:
  GramDowndater(const Scorer& scorer, const Moments& moments, const Options& options,
                const Table& rows, const std::int32_t* labels, TaskRunner& runner)
      : gaussians_(*scorer.gaussians),
        moments_(moments),
        options_(options),
        labels_(labels),
        runner_(runner),
        total_weight_(moments.total_weight()),
        count_(index(rows.rows)),
        features_(gaussians_.features()),
        vectors_(MatrixXd::Zero(index(moments.stride), count_ + gaussians_.classes())),
        own_squares_(MatrixXd::Zero(features_, gaussians_.classes())),
        input_noise_(features_),
        sole_differing_rows_(size(features_)) {
    Lookahead nothing;
    scorer.kernels.copy_rows(rows, vectors_.data(), moments.stride, nothing);
    find_sole_differing_rows();
    const VectorXd sizes = vectors_.topRows(features_).cwiseAbs().rowwise().maxCoeff();
    for (Index j = 0; j < features_; ++j) {
      input_noise_[j] = noise_variance(0, sizes[j], moments.epsilons[size(j)], 0);
    }
    const double coarsest = *std::max_element(moments.epsilons.begin(), moments.epsilons.end());
    relative_noise_ = noise_variance(1, 0, coarsest, rounding({Form::full, moments.features}));
    for (Index i = 0; i < count_; ++i) {
      auto z = vectors_.col(i).head(features_);
      z = (z - gaussians_.means().col(labels[i])) - gaussians_.remainders().col(labels[i]);
      own_squares_.col(labels[i]) += z.cwiseAbs2();
    }
    pooled_squares_ = own_squares_.rowwise().sum();
    vectors_.topRightCorner(features_, gaussians_.classes()) =
        gaussians_.means_about(gaussians_.centre(scorer.decision.priors()));
    if (targets_diagonal(options)) return;
    unit_ = mean_variance(pooled_squares_);
    std::vector<Index> all(size(vectors_.cols()));
    std::iota(all.begin(), all.end(), 0);
    products_ = products_of(all, VectorXd::Constant(features_, 1 / std::sqrt(unit_)));
  }

  /// Writes row i's leave-one-out squared distances, plus the log determinants, to `values`. False
  /// if the row needs a refit.
  bool apply(Index i, double* values) const {
    if (moments_.weights[size(labels_[i])] <= 1) return false;
    for (Index k = 0; k < index(gaussians_.whiteners.size()); ++k) {
      const CovarianceWeights weights = weights_without(i, k);
      const std::optional<VectorXd> target = target_without(i, k, weights);
      if (!target) return false;
      if (weights.pooled() == 0 && k != labels_[i]) {
        values[k] += gaussians_.whitener(k).log_determinant();
      } else if (!solve_without(i, k, weights, *target, values)) {
        return false;
      }
    }
    return true;
  }

 private:
  static constexpr Index no_row = -1;
  static constexpr Index several_rows = -2;

  /// Finds for each column the only row that differs from all the others, without which the column
  /// is constant; or else `no_row` or `several_rows`.
  void find_sole_differing_rows() {
    const auto first = vectors_.col(0);
    const auto second = vectors_.col(1);
    const auto third = vectors_.col(std::min<Index>(2, count_ - 1));
    const VectorXd usual = (first.array() == second.array()).select(first, third);
    std::fill(sole_differing_rows_.begin(), sole_differing_rows_.end(), no_row);
    for (Index i = 0; i < count_; ++i) {
      for (Index j = 0; j < features_; ++j) {
        Index& differing = sole_differing_rows_[size(j)];
        if (vectors_(j, i) != usual[j]) differing = differing == no_row ? i : several_rows;
      }
    }
  }

  [[nodiscard]] double inflation(Index i) const {
    const double count = moments_.weights[size(labels_[i])];
    return count / (count - 1);
  }

  [[nodiscard]] CovarianceWeights weights_without(Index i, Index k) const {
    const double count = moments_.weights[size(k)] - (k == labels_[i] ? 1 : 0);
    return covariance_weights(options_, count, total_weight_ - 1, moments_.classes);
  }

  /// The diagonal of covariance k's shrinkage target without row i, with zeros for the columns that
  /// a refit would drop as constant. Empty if a refit might drop or repair other columns.
  [[nodiscard]] std::optional<VectorXd> target_without(Index i, Index k,
                                                       const CovarianceWeights& weights) const {
    const VectorXd before =
        (weights.own() * own_squares_.col(k)) + (weights.pooled() * pooled_squares_);
    const double lost = inflation(i) * (weights.pooled() + (k == labels_[i] ? weights.own() : 0));
    const VectorXd variances = before - (lost * vectors_.col(i).head(features_).cwiseAbs2());
    const bool diagonal = targets_diagonal(options_);
    VectorXd target =
        diagonal ? variances : VectorXd::Constant(features_, mean_variance(variances));
    const double mean_before = mean_variance(before);
    const double share = min_shrinkage_intensity(options_, static_cast<double>(count_));
    for (Index j = 0; j < features_; ++j) {
      if (diagonal &&
          (sole_differing_rows_[size(j)] == no_row || sole_differing_rows_[size(j)] == i)) {
        target[j] = 0;
        continue;
      }
      const double noise = (relative_noise_ * (variances[j] + target[j])) + input_noise_[j];
      if (!(target[j] > min_relative_difference * (diagonal ? before[j] : mean_before) &&
            share * target[j] > 4 * noise && target[j] > Moments::min_variance)) {
        return std::nullopt;
      }
    }
    return target;
  }

  [[nodiscard]] MatrixXd products_of(const std::vector<Index>& picks,
                                     const VectorXd& scales) const {
    std::vector<const double*> rows;
    rows.reserve(picks.size());
    for (const Index pick : picks) rows.push_back(vectors_.col(pick).data());
    const std::vector<double> ones(rows.size(), 1.0);
    return gram_of({rows.data(), ones.data(), rows.size()}, scales, runner_);
  }

  /// Writes the values of the classes that use covariance k. False if they would be inaccurate.
  bool solve_without(Index i, Index k, const CovarianceWeights& weights, const VectorXd& target,
                     double* values) const {
    const Index c = labels_[i];
    const double own = weights.own();
    const double pooled = weights.pooled();
    const bool per_class = gaussians_.structure().per_class;
    const Index first_class = per_class ? k : 0;
    const Index classes = per_class ? 1 : gaussians_.classes();
    // The vectors needed, in order: the other rows, the means to measure from, row i's class mean,
    // and row i.
    std::vector<Index> picks;
    for (Index a = 0; a < count_; ++a) {
      if (a != i && (pooled > 0 || labels_[a] == k)) picks.push_back(a);
    }
    const Index rank = index(picks.size());
    for (Index m = 0; m < classes; ++m) picks.push_back(count_ + first_class + m);
    picks.insert(picks.end(), {count_ + c, i});
    const auto varies = target.array() > 0;
    MatrixXd products =
        targets_diagonal(options_)
            ? products_of(picks, varies.select(target.cwiseSqrt().cwiseInverse(), 0))
            : MatrixXd(products_(picks, picks) * (unit_ / target[0]));
    const double longest = products.diagonal().maxCoeff();

    // A change of basis, applied to the columns and then to the rows of the Gram matrix. The new
    // vectors are the rows of the low-rank factor V without row i, followed by row i minus each
    // mean.
    const Index order = rank + classes;
    for (int side = 0; side < 2; ++side) {
      const auto mean = products.col(order);
      const auto z = products.col(order + 1);
      for (Index a = 0; a < rank; ++a) {
        const Index label = labels_[picks[size(a)]];
        if (label == c) products.col(a) += (inflation(i) - 1) * z;
        products.col(a) *= std::sqrt(pooled + (label == k ? own : 0));
      }
      for (Index m = 0; m < classes; ++m) {
        auto gap = products.col(rank + m);
        gap = (mean - gap) + ((first_class + m == c ? inflation(i) : 1) * z);
      }
      products.transposeInPlace();
    }

    const auto p = static_cast<double>(varies.count());
    const double share = shrinkage_intensity(options_, weights.degrees_of_freedom, [&] {
      return Correlations{p, products.topLeftCorner(rank, rank).squaredNorm() - p, {}};
    });
    if (!(longest / share < max_squared_length)) return false;
    // Eliminating the block I + U U' leaves the squared distances on the diagonal of the Schur
    // complement, by the Woodbury identity. They have 1 added, because `Cholesky` gives a zero
    // diagonal entry the scale 0.
    VectorXd scales = VectorXd::Constant(order, 1 / std::sqrt(share));
    scales.head(rank) *= std::sqrt(1 - share);
    MatrixXd joint =
        scales.asDiagonal() * products.topLeftCorner(order, order) * scales.asDiagonal();
    joint.diagonal().array() += 1;
    Cholesky cholesky({packed_entries(joint).data(), {Form::full, size(order)}}, {}, runner_);
    double log_determinant = per_class ? varies.select(share * target, 1).array().log().sum() : 0;
    for (Index a = 0; a < rank; ++a) {
      log_determinant += 2 * std::log(cholesky.eliminate(a)[a] / cholesky.scales()[a]);
    }
    for (Index m = 0; m < classes; ++m) {
      const double distance =
          (cholesky.remaining()[rank + m] / std::pow(cholesky.scales()[rank + m], 2)) - 1;
      values[first_class + m] = distance + log_determinant;
    }
    return true;
  }

  const Gaussians& gaussians_;
  const Moments& moments_;
  const Options& options_;
  const std::int32_t* labels_;
  TaskRunner& runner_;
  double total_weight_;
  Index count_;
  Index features_;
  MatrixXd vectors_;  // padded columns: each row's z, then the centred means
  MatrixXd own_squares_;
  VectorXd pooled_squares_;
  // A column's noise variance is at most `input_noise_` plus `relative_noise_` times its variance.
  VectorXd input_noise_;
  double relative_noise_ = 0;
  std::vector<Index> sole_differing_rows_;
  // For an identity target: the Gram matrix of `vectors_`, divided by `unit_`.
  MatrixXd products_;
  double unit_ = 0;
};

}  // namespace

std::vector<std::size_t> downdate_gram(const Model& model, const Moments& moments,
                                       const Options& options, const Table& rows,
                                       const std::int32_t* labels, double* out,
                                       const Execution& execution) {
  const Scorer& scorer = model.scorer();
  if (scorer.gaussians->structure().per_class && options.pooling == 0) {
    // The other classes' distances do not change.
    model.score(rows, Output::distance, out, execution);
  }
  TaskRunner runner(execution);
  const GramDowndater products(scorer, moments, options, rows, labels, runner);
  std::vector<double> constants = scorer.decision.log_priors();
  const Rule rule = scorer.decision.for_scores(-0.5, constants);
  std::vector<std::uint8_t> reliable(rows.rows);
  // Each worker holds several n by n matrices; this limits their total to about 1 GB.
  const std::size_t affordable = 1 + (25'000'000 / (rows.rows * rows.rows));
  runner.run(rows.rows, runner.workers_for(std::min(rows.rows, affordable)),
             [&](std::size_t /*worker*/, std::size_t i) {
               double* values = out + (i * rule.classes);
               reliable[i] = static_cast<std::uint8_t>(products.apply(index(i), values));
               if (reliable[i] != 0) scorer.kernels.normalize_row(rule, values);
             });
  std::vector<std::size_t> left_over;
  for (std::size_t i = 0; i < rows.rows; ++i) {
    if (reliable[i] == 0) left_over.push_back(i);
  }
  return left_over;
}

}  // namespace discriminant::detail
