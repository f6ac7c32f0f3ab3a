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
#include "solve/calibration.hpp"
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
    if (options.diagonal_target) return;
    unit_ = mean_variance(pooled_squares_);
    std::vector<Index> all(size(vectors_.cols()));
    std::iota(all.begin(), all.end(), 0);
    products_ = products_of(all, VectorXd::Constant(features_, 1 / std::sqrt(unit_)));
  }

  /// Writes row i's leave-one-out squared distances, plus the log determinants, to `values`, and
  /// returns the refit's calibration. Empty if the row needs a refit.
  std::optional<Calibration> apply(Index i, double* values) const {
    const std::size_t c = size(labels_[i]);
    if (moments_.weights[c] <= 1) return std::nullopt;
    const auto varying = std::count_if(sole_differing_rows_.begin(), sole_differing_rows_.end(),
                                       [i](Index row) { return row != no_row && row != i; });
    const Regularization rule(options_, {moments_, options_, c}, static_cast<double>(varying));
    if (rule.variance_blend() > 0) return std::nullopt;
    const bool per_class = gaussians_.structure().per_class;
    Calibration calibration;
    std::optional<Estimate> pooled;
    if (!per_class || adapts_to_rows(options_)) {
      pooled = estimate_without(i, all_classes, rule.pooled_shrinkage());
      if (!pooled || !solve_pooled(i, *pooled, rule, calibration, values)) return std::nullopt;
    }
    for (Index k = 0; per_class && k < gaussians_.classes(); ++k) {
      if (!solve_class(i, k, rule, pooled, values[k])) return std::nullopt;
    }
    return calibration;
  }

 private:
  static constexpr Index no_row = -1;
  static constexpr Index several_rows = -2;
  static constexpr Index all_classes = -1;

  /// A covariance without row i, in Gram form.
  struct Estimate {
    /// The rows that its scatters hold. Row i is not among them.
    std::vector<Index> rows;
    /// With the columns scaled by the target: the inner products of those rows' z, followed by row
    /// i minus each mean that the covariance applies to.
    MatrixXd products;
    VectorXd target;
    /// The factor on each row's z z' in the covariance before shrinkage.
    VectorXd weights;
    double intensity = 0;
  };

  /// The results for a covariance V'V + s T.
  struct Solved {
    MatrixXd products;  ///< of the differences between row i and the means, under its inverse
    double log_determinant;
    double low_rank_trace;  ///< as in `Woodbury`
  };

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

  [[nodiscard]] double rows_without(Index i, Index k) const {
    return moments_.weights[size(k)] - (k == labels_[i] ? 1 : 0);
  }

  /// The weights of class k's covariance, or for `all_classes` of the pooled one.
  [[nodiscard]] CovarianceWeights weights_without(Index i, Index k) const {
    CovarianceWeights weights = covariance_weights(options_, rows_without(i, std::max<Index>(k, 0)),
                                                   total_weight_ - 1, moments_.classes);
    if (k == all_classes) weights.pooling = 1;
    return weights;
  }

  /// The diagonal of covariance k's shrinkage target without row i, with zeros for the columns that
  /// a refit would drop as constant. Empty if a refit might drop or repair other columns.
  [[nodiscard]] std::optional<VectorXd> target_without(Index i, Index k,
                                                       const Shrinkage& shrinkage) const {
    const CovarianceWeights weights = weights_without(i, k);
    const VectorXd before = (weights.own() * own_squares_.col(std::max<Index>(k, 0))) +
                            (weights.pooled() * pooled_squares_);
    const double lost = inflation(i) * (weights.pooled() + (k == labels_[i] ? weights.own() : 0));
    const VectorXd variances = before - (lost * vectors_.col(i).head(features_).cwiseAbs2());
    const bool diagonal = options_.diagonal_target;
    VectorXd target =
        diagonal ? variances : VectorXd::Constant(features_, mean_variance(variances));
    const double mean_before = mean_variance(before);
    const double share = shrinkage.min_intensity();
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

  [[nodiscard]] VectorXd row_weights(const std::vector<Index>& rows, Index k, double own,
                                     double pooled) const {
    return VectorXd::NullaryExpr(index(rows.size()), [&](Index a) {
      return pooled + (labels_[rows[size(a)]] == k ? own : 0);
    });
  }

  /// Class k's covariance before any borrowing, or the pooled one. Empty if a refit might differ.
  [[nodiscard]] std::optional<Estimate> estimate_without(Index i, Index k,
                                                         const Shrinkage& shrinkage) const {
    std::optional<VectorXd> target = target_without(i, k, shrinkage);
    if (!target) return std::nullopt;
    const Index c = labels_[i];
    const CovarianceWeights weights = weights_without(i, k);
    const Index first_class = std::max<Index>(k, 0);
    const Index classes = k == all_classes ? gaussians_.classes() : 1;
    std::vector<Index> rows;
    for (Index a = 0; a < count_; ++a) {
      if (a != i && (weights.pooled() > 0 || labels_[a] == k)) rows.push_back(a);
    }
    // The vectors needed, in order: those rows, the means to measure from, row i's class mean, and
    // row i.
    std::vector<Index> picks = rows;
    for (Index m = 0; m < classes; ++m) picks.push_back(count_ + first_class + m);
    picks.insert(picks.end(), {count_ + c, i});
    const auto varies = target->array() > 0;
    MatrixXd products =
        options_.diagonal_target
            ? products_of(picks, varies.select(target->cwiseSqrt().cwiseInverse(), 0))
            : MatrixXd(products_(picks, picks) * (unit_ / (*target)[0]));
    const double longest = products.diagonal().maxCoeff();

    // A change of basis, applied to the columns and then to the rows of the Gram matrix.
    const Index rank = index(rows.size());
    const Index order = rank + classes;
    for (int side = 0; side < 2; ++side) {
      const auto mean = products.col(order);
      const auto z = products.col(order + 1);
      for (Index a = 0; a < rank; ++a) {
        if (labels_[rows[size(a)]] == c) products.col(a) += (inflation(i) - 1) * z;
      }
      for (Index m = 0; m < classes; ++m) {
        auto gap = products.col(rank + m);
        gap = (mean - gap) + ((first_class + m == c ? inflation(i) : 1) * z);
      }
      products.transposeInPlace();
    }

    VectorXd factors = row_weights(rows, k, weights.own(), weights.pooled());
    const auto p = static_cast<double>(varies.count());
    const double intensity = shrinkage.intensity([&] {
      const auto squares = products.topLeftCorner(rank, rank).cwiseAbs2();
      return Correlations{p, factors.dot(squares.lazyProduct(factors)) - p, {}};
    });
    if (!(longest / intensity < max_squared_length)) return std::nullopt;
    return Estimate{std::move(rows), std::move(products), std::move(*target), std::move(factors),
                    intensity};
  }

  /// Solves for the covariance sum(weights z z') + share * target, and the `count` differences from
  /// `first` onwards. By the Woodbury identity, only I + V V' / share need be factored.
  [[nodiscard]] std::optional<Solved> solve(const Estimate& estimate, const VectorXd& weights,
                                            double share, Index first, Index count) const {
    const Index rank = weights.size();
    const VectorXd scales = (weights / share).cwiseSqrt();
    MatrixXd inner =
        scales.asDiagonal() * estimate.products.topLeftCorner(rank, rank) * scales.asDiagonal();
    inner.diagonal().array() += 1;
    const auto factor =
        InverseFactor::of({packed_entries(inner).data(), {Form::full, size(rank)}}, {}, runner_);
    if (!factor) return std::nullopt;
    const MatrixXd explained = factor->triangle.apply(
        scales.asDiagonal() * estimate.products.block(0, rank + first, rank, count), runner_);
    Solved solved{(estimate.products.block(rank + first, rank + first, count, count) -
                   explained.transpose().lazyProduct(explained)) /
                      share,
                  factor->log_determinant,
                  static_cast<double>(rank) - factor->root_precisions.squaredNorm()};
    if (gaussians_.structure().per_class) {
      solved.log_determinant +=
          (estimate.target.array() > 0).select(share * estimate.target, 1).array().log().sum();
    }
    return solved;
  }

  /// Sets the calibration, and for a model with one covariance writes the distances.
  bool solve_pooled(Index i, const Estimate& pooled, const Regularization& rule,
                    Calibration& calibration, double* values) const {
    const double a = pooled.intensity;
    const Index classes = gaussians_.classes();
    std::optional<Solved> solved = solve(pooled, (1 - a) * pooled.weights, a, 0, classes);
    if (!solved) return false;
    MatrixXd& products = solved->products;
    if (!gaussians_.structure().per_class) VectorXd::Map(values, classes) = products.diagonal();
    if (!rule.has_offsets()) return true;

    // Centring the differences' products on both sides leaves those of the centred means.
    products.colwise() -= products.rowwise().mean().eval();
    products.rowwise() -= products.colwise().mean().eval();
    std::vector<RankedClass> ranked(size(classes));
    for (std::size_t k = 0; k < ranked.size(); ++k) ranked[k].second = k;
    const MeanSeparation separation = mean_separation(
        ranked, [&](std::size_t j, std::size_t k) { return products(index(j), index(k)); });
    const double trace =
        a > nearly_diagonal
            ? pooled.weights.dot(pooled.products.diagonal().head(pooled.weights.size()))
            : solved->low_rank_trace / (1 - a);
    calibration = calibrate(rule, a, trace, separation);
    for (Index k = 0; k < classes; ++k)
      calibration.offsets.push_back(offset_of(rule, calibration, rows_without(i, k)));
    return true;
  }

  /// `value` holds the full fit's distance if that can still apply, and gets the new value.
  bool solve_class(Index i, Index k, const Regularization& rule,
                   const std::optional<Estimate>& pooled, double& value) const {
    const Shrinkage shrinkage = rule.class_shrinkage(rows_without(i, k));
    const double b = rule.borrowed_share(rows_without(i, k));
    const CovarianceWeights weights = weights_without(i, k);
    std::optional<Solved> solved;
    if (b > 0) {
      // With a shrinkage of its own too, the class would have a sum of two targets.
      if (!pooled || !shrinkage.is_zero()) return false;
      const double a = pooled->intensity;
      const VectorXd own = row_weights(pooled->rows, k, weights.own(), weights.pooled());
      solved = solve(*pooled, ((1 - b) * own) + (b * (1 - a) * pooled->weights), b * a, k, 1);
    } else if (weights.pooled() == 0 && k != labels_[i]) {
      value += gaussians_.whitener(k).log_determinant();
      return target_without(i, k, shrinkage).has_value();
    } else if (const std::optional<Estimate> own = estimate_without(i, k, shrinkage)) {
      solved = solve(*own, (1 - own->intensity) * own->weights, own->intensity, 0, 1);
    }
    if (solved) value = solved->products(0, 0) + solved->log_determinant;
    return solved.has_value();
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
  const std::size_t classes = model.classes();
  std::vector<std::uint8_t> reliable(rows.rows);
  // Each worker holds several n by n matrices; this limits their total to about 1 GB.
  const std::size_t affordable = 1 + (25'000'000 / (rows.rows * rows.rows));
  runner.run(rows.rows, runner.workers_for(std::min(rows.rows, affordable)),
             [&](std::size_t /*worker*/, std::size_t i) {
               double* values = out + (i * classes);
               std::optional<Calibration> refit = products.apply(index(i), values);
               if (!refit) return;
               reliable[i] = 1;
               refit->offsets.resize(classes);
               const Rule rule = scorer.decision.for_scores(
                   -0.5, refit->offsets, refit->temperature, scorer.decision.log_priors());
               scorer.kernels.normalize_row(rule, values);
             });
  std::vector<std::size_t> left_over;
  for (std::size_t i = 0; i < rows.rows; ++i) {
    if (reliable[i] == 0) left_over.push_back(i);
  }
  return left_over;
}

}  // namespace discriminant::detail
