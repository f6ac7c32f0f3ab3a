#include "validation/permuted_lda.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "solve/diagnostics.hpp"
#include "solve/estimate.hpp"
#include "solve/options.hpp"
#include "statistics/moments.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {

// The closed form. The total scatter T of the training rows does not depend on their labels. In
// whitened coordinates, where T = I, the within-class scatter is W = I - U U', where column k of U
// is the sum of class k's rows divided by sqrt(n_k). By the Woodbury identity, W^-1 U = U (I -
// U'U)^-1, so each permutation inverts only a matrix of classes by classes.

namespace {

/// Inverts a positive definite matrix in place by Gauss-Jordan elimination, which needs no pivoting
/// for such a matrix. False unless every pivot is above `min_pivot`.
bool invert_definite(MatrixXd& a, double min_pivot) {
  for (Index p = 0; p < a.cols(); ++p) {
    const double pivot = a(p, p);
    if (!(pivot > min_pivot)) return false;
    a(p, p) = 1;
    a.col(p) /= pivot;
    for (Index j = 0; j < a.cols(); ++j) {
      if (j == p) continue;
      const double factor = std::exchange(a(p, j), 0.0);
      a.col(j) -= factor * a.col(p);
    }
  }
  return true;
}

}  // namespace

bool PermutedLda::is_faster(const RowsByFold& rows, const Refits& refits) {
  const Options& options = refits.candidates.front();
  if (options.kind != Kind::lda || !scales_one_scatter(options) || options.decision.costs ||
      options.decision.rejects() || refits.gathers_from_rows)
    return false;
  // Rough costs in CPU cycles for one permutation.
  const auto n = static_cast<double>(rows.table().rows);
  const auto d = static_cast<double>(rows.table().columns);
  const auto classes = static_cast<double>(refits.classes.count);
  const auto folds = static_cast<double>(rows.folds());
  const double own = (folds * ((n * (d + 24)) + (classes * classes * (classes + (2 * d)))) / 2) +
                     (n * d * classes / 2);
  const double refitting = (n * d * (4 + (d / 16))) + (folds * (4e4 + (d * d * d / 4)));
  // Each fold keeps a whitened copy of the rows, which may take 512 MB in all.
  return n > d + classes && own < refitting && folds * n * d < 0x1p26;
}

std::optional<PermutedLda> PermutedLda::of(const RowsByFold& rows, const Refits& refits,
                                           std::size_t fold, const Solution& solution,
                                           const Execution& execution) {
  const Model& model = solution.model;
  const Parameters& parameters = gaussians_of(model).parameters;
  std::vector<double> constants = parameters.calibration.offsets;
  constants.resize(model.classes());
  const Rule rule = model.scorer().decision.for_scores(1, constants);
  // The offsets of small classes depend on the labels only through the class sizes, unless the
  // covariance is shrunk.
  const bool is_scarce = !parameters.calibration.offsets.empty() &&
                         (model.shrinkages()[0] > 0 || was_singular(solution.warnings));
  if (seen_classes(parameters) < 2 || !is_ranking(rule) || is_scarce) return std::nullopt;

  const std::vector<std::int32_t> zeros(rows.table().rows);
  Statistics all = rows.gather(0, fold, {zeros.data(), 1}, Scatter::pooled, execution);
  all.merge(rows.gather(fold + 1, rows.folds(), {zeros.data(), 1}, Scatter::pooled, execution), 0,
            execution);
  all.moments().form_scatters(execution);
  const Moments& moments = all.moments();
  const double count = moments.total_weight();
  Covariance total(moments, Structure::of(Kind::lda));
  total.add_scatter(moments, 0, count);
  std::vector<std::size_t> constant;
  for (std::size_t j = 0; j < moments.features; ++j) {
    if (moments.max_residuals[j] == 0) constant.push_back(j);
  }
  TaskRunner runner(execution);
  const std::optional<Whitener> whitener = Whitener::of(total.view(), constant, runner);
  if (!whitener) return std::nullopt;

  const Index features = index(moments.features);
  const auto mean = VectorXd::Map(moments.means.data(), features);
  const VectorXd max_magnitudes = mean.cwiseAbs() + (count * total.view().variances()).cwiseSqrt();
  const double relative_noise =
      whitener->root_precisions()
          .cwiseProduct(noise_levels(total.view(), max_magnitudes, moments.epsilons))
          .maxCoeff();
  const double condition = condition_number(total.view(), *whitener, condition_limit, runner);
  if (condition > condition_limit) return std::nullopt;

  PermutedLda lda;
  lda.max_inflation_ = std::min(1e3, 1 / (4 * relative_noise * relative_noise));
  lda.rounding_ = 1e-13 * std::max(condition, 1.0);
  lda.class_offsets_ = class_offsets(rule);
  lda.scale_ = rule.scale;
  lda.divisor_ = covariance_weights(refits.candidates.front(), 0, count, seen_classes(parameters))
                     .pooled_divisor;
  const auto counts = VectorXd::Map(parameters.weights.data(), index(rule.classes)).array();
  lda.inverse_roots_ = (counts > 0).select(counts.rsqrt(), 0);
  lda.training_ = static_cast<Index>(count);

  MatrixXd centred(features, index(rows.table().rows));
  const auto add = [&](const RowChunk& chunk) {
    for (std::size_t i = 0; i < chunk.values.rows; ++i) {
      for (std::size_t j = 0; j < moments.features; ++j) {
        centred(index(j), index(lda.rows_.size())) =
            (value_at(chunk.values, i, j) - moments.means[j]) - moments.mean_remainders[j];
      }
      lda.rows_.push_back(chunk.row(i));
    }
  };
  rows.visit_chunks(0, fold, 0, execution, add);
  rows.visit_chunks(fold + 1, rows.folds(), 0, execution, add);
  rows.visit_chunks(fold, fold + 1, 0, execution, add);
  lda.whitened_ = whitener->apply(centred, runner) / std::sqrt(count);
  return lda;
}

bool PermutedLda::predict(const std::int32_t* labels, std::int32_t* predictions,
                          double* decisions) const {
  const Index classes = inverse_roots_.size();
  MatrixXd u = MatrixXd::Zero(whitened_.rows(), classes);
  for (Index i = 0; i < training_; ++i) u.col(labels[rows_[size(i)]]) += whitened_.col(i);
  u = u * inverse_roots_.asDiagonal();
  MatrixXd inverse = MatrixXd::Identity(classes, classes) - u.transpose().lazyProduct(u);
  if (!invert_definite(inverse, 1 / max_inflation_)) return false;
  // This bounds the factor by which any column's variance, given the other columns, is smaller in W
  // than in T. If it is large, the refit may be singular.
  double inflation = 1;
  for (Index k = 0; k < classes; ++k) inflation += inverse(k, k) - 1;
  if (!(inflation < max_inflation_)) return false;

  const MatrixXd coefficients =
      u.lazyProduct(inverse) * (scale_ * divisor_ * inverse_roots_).asDiagonal();
  VectorXd offsets = inverse_roots_ / 2;
  for (Index k = 0; k < classes; ++k) offsets[k] *= coefficients.col(k).dot(u.col(k));
  const double coefficient_norm = coefficients.norm();
  const double min_size = scale_ + offsets.maxCoeff();
  for (Index i = training_; i < whitened_.cols(); ++i) {
    double best = -std::numeric_limits<double>::infinity();
    double second = best;
    Index chosen = 0;
    for (Index k = 0; k < classes; ++k) {
      const double score =
          coefficients.col(k).dot(whitened_.col(i)) - offsets[k] - class_offsets_[size(k)];
      second = std::max(second, std::min(score, best));
      chosen = score > best ? k : chosen;
      best = std::max(best, score);
    }
    const double terms = min_size + std::abs(best) + (coefficient_norm * whitened_.col(i).norm());
    if (!(best - second > rounding_ * inflation * terms)) return false;
    predictions[rows_[size(i)]] = static_cast<std::int32_t>(chosen);
    if (decisions != nullptr)
      decisions[rows_[size(i)]] = chosen == 1 ? best - second : second - best;
  }
  return true;
}

}  // namespace discriminant::detail
