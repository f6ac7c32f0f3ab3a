// Let z be a row less its class's mean. Without row i of a class of n rows, its classmates' z gain
// z_i / (n - 1), and the row lies n z_i / (n - 1) from their mean. So the products that a refit
// needs follow from those of all the z and the means, in units of the shrinkage's target. The
// identity only changes its size, and one matrix of products serves every row. The diagonal changes
// in each column, so each row takes its own.

#include "validation/gram_downdate.hpp"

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

namespace discriminant::detail {
namespace {

/// A difference that is a smaller share of its terms has lost too many digits.
constexpr double least_share_left = 1e-6;
/// The rounding of a larger squared length would show in the posteriors.
constexpr double most_squared_length = 1e9;

class GramDowndater {
 public:
  GramDowndater(const Scorer& scorer, const Moments& moments, const Options& options,
                const Table& rows, const std::int32_t* labels, TaskRunner& runner)
      : gaussians_(*scorer.gaussians),
        moments_(moments),
        options_(options),
        labels_(labels),
        runner_(runner),
        count_(index(rows.rows)),
        features_(gaussians_.features()),
        vectors_(MatrixXd::Zero(index(moments.stride), count_ + gaussians_.classes())),
        own_squares_(MatrixXd::Zero(features_, gaussians_.classes())),
        input_noise_(features_),
        odd_rows_(size(features_)) {
    Lookahead nothing;
    scorer.kernels.copy_rows(rows, vectors_.data(), moments.stride, nothing);
    find_odd_rows();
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
    unit_ = mean_of(pooled_squares_);
    std::vector<Index> all(size(vectors_.cols()));
    std::iota(all.begin(), all.end(), 0);
    products_ = products_of(all, VectorXd::Constant(features_, 1 / std::sqrt(unit_)));
  }

  /// Turns row i's squared distances into those without it, plus the log determinants. False if the
  /// row needs a refit.
  bool apply(Index i, double* values) const {
    if (moments_.weights[size(labels_[i])] <= 1) return false;
    for (Index k = 0; k < index(gaussians_.whiteners.size()); ++k) {
      const Blend blend = blend_without(i, k);
      const std::optional<VectorXd> target = target_without(i, k, blend);
      if (!target) return false;
      if (blend.pooled == 0 && k != labels_[i]) {
        values[k] += gaussians_.whitener(k).log_determinant();
      } else if (!solve_without(i, k, blend, *target, values)) {
        return false;
      }
    }
    return true;
  }

 private:
  /// Before shrinkage, a covariance is these multiples of its class's and the pooled scatter.
  struct Blend {
    double own;
    double pooled;
    double freedom;
  };

  static constexpr Index no_row = -1;
  static constexpr Index several_rows = -2;

  static double mean_of(const VectorXd& v) { return (v / static_cast<double>(v.size())).sum(); }

  /// For each column, the one row that keeps it from being constant.
  void find_odd_rows() {
    const auto first = vectors_.col(0);
    const auto second = vectors_.col(1);
    const auto third = vectors_.col(std::min<Index>(2, count_ - 1));
    const VectorXd usual = (first.array() == second.array()).select(first, third);
    std::fill(odd_rows_.begin(), odd_rows_.end(), no_row);
    for (Index i = 0; i < count_; ++i) {
      for (Index j = 0; j < features_; ++j) {
        Index& odd = odd_rows_[size(j)];
        if (vectors_(j, i) != usual[j]) odd = odd == no_row ? i : several_rows;
      }
    }
  }

  [[nodiscard]] double inflation(Index i) const {
    const double count = moments_.weights[size(labels_[i])];
    return count / (count - 1);
  }

  [[nodiscard]] Blend blend_without(Index i, Index k) const {
    const auto over = [](double divisor) { return divisor > 0 ? 1 / divisor : 0; };
    const double pooled = over(pooled_divisor(moments_, options_) - 1);
    const double freedom = pooled_freedom(moments_) - 1;
    if (!gaussians_.structure().per_class) return {0, pooled, freedom};
    const double count = moments_.weights[size(k)] - (k == labels_[i] ? 1 : 0);
    const double q = options_.pooling;
    return {(1 - q) * over(count - options_.ddof), q * pooled, class_freedom(count, freedom, q)};
  }

  /// The diagonal that covariance k shrinks towards, with zeros for the columns that a refit drops.
  /// Empty if a refit might drop or repair others.
  [[nodiscard]] std::optional<VectorXd> target_without(Index i, Index k, const Blend& blend) const {
    const VectorXd before = (blend.own * own_squares_.col(k)) + (blend.pooled * pooled_squares_);
    const double lost = inflation(i) * (blend.pooled + (k == labels_[i] ? blend.own : 0));
    const VectorXd variances = before - (lost * vectors_.col(i).head(features_).cwiseAbs2());
    const bool diagonal = targets_diagonal(options_);
    VectorXd target = diagonal ? variances : VectorXd::Constant(features_, mean_of(variances));
    const double mean_before = mean_of(before);
    // The automatic amount is least where all correlations are 1.
    const double share =
        options_.auto_shrinkage ? 2 / static_cast<double>(count_) : options_.shrinkage;
    for (Index j = 0; j < features_; ++j) {
      if (diagonal && (odd_rows_[size(j)] == no_row || odd_rows_[size(j)] == i)) {
        target[j] = 0;
        continue;
      }
      const double noise = (relative_noise_ * (variances[j] + target[j])) + input_noise_[j];
      if (!(target[j] > least_share_left * (diagonal ? before[j] : mean_before) &&
            share * target[j] > 4 * noise && target[j] > Moments::quiet_variance)) {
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

  /// Writes the values of the classes that have covariance k.
  bool solve_without(Index i, Index k, const Blend& blend, const VectorXd& target,
                     double* values) const {
    const Index c = labels_[i];
    const bool per_class = gaussians_.structure().per_class;
    const Index first_class = per_class ? k : 0;
    const Index classes = per_class ? 1 : gaussians_.classes();
    // The other rows, the means to measure from, and last the row's own mean and the row.
    std::vector<Index> picks;
    for (Index a = 0; a < count_; ++a) {
      if (a != i && (blend.pooled > 0 || labels_[a] == k)) picks.push_back(a);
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

    // Both sides become V without row i, and the row less each mean.
    const Index order = rank + classes;
    for (int side = 0; side < 2; ++side) {
      const auto mean = products.col(order);
      const auto z = products.col(order + 1);
      for (Index a = 0; a < rank; ++a) {
        const Index label = labels_[picks[size(a)]];
        if (label == c) products.col(a) += (inflation(i) - 1) * z;
        products.col(a) *= std::sqrt(blend.pooled + (label == k ? blend.own : 0));
      }
      for (Index m = 0; m < classes; ++m) {
        auto gap = products.col(rank + m);
        gap = (mean - gap) + ((first_class + m == c ? inflation(i) : 1) * z);
      }
      products.transposeInPlace();
    }

    const auto p = static_cast<double>(varies.count());
    const double share =
        options_.auto_shrinkage
            ? oracle_shrinkage(products.topLeftCorner(rank, rank).squaredNorm() - p, p,
                               blend.freedom)
            : options_.shrinkage;
    if (!(longest / share < most_squared_length)) return false;
    // Eliminating I + U U' leaves the distances on the diagonal, as in `Woodbury`. The 1 that they
    // carry keeps a zero from being left out.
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
  Index count_;
  Index features_;
  MatrixXd vectors_;  // padded columns: each row's z, then the centred means
  MatrixXd own_squares_;
  VectorXd pooled_squares_;
  // A column's squared noise level is at most the first plus the second times its variance.
  VectorXd input_noise_;
  double relative_noise_ = 0;
  std::vector<Index> odd_rows_;
  // For the identity: the products of all the vectors, over `unit_`.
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
    model.score(rows, Output::distance, out, execution);  // a row changes only its own class
  }
  TaskRunner runner(execution);
  const GramDowndater products(scorer, moments, options, rows, labels, runner);
  std::vector<double> constants = scorer.decision.log_priors();
  const Rule rule = scorer.decision.for_scores(-0.5, constants);
  std::vector<std::uint8_t> reliable(rows.rows);
  // Each worker has several matrices of rows by rows, and all may have 1 GB.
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
