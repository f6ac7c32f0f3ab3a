// The total scatter T of the training rows does not depend on their labels. In coordinates z that
// make it the identity, the pooled scatter is W = I - U U', where column k of U is the sum of class
// k's rows over sqrt(n_k). With G = U'U, W^-1 U = U (I - G)^-1, so only a matrix of classes by
// classes is inverted.

#include "validation/relabelled_lda.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "solve/findings.hpp"
#include "solve/options.hpp"
#include "statistics/moments.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Gauss-Jordan elimination, which needs no pivoting here. False if a pivot is below `least`.
bool invert_definite(MatrixXd& a, double least) {
  for (Index p = 0; p < a.cols(); ++p) {
    const double pivot = a(p, p);
    if (!(pivot > least)) return false;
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

bool RelabelledLda::pays(const RowsByFold& rows, const Refits& refits) {
  const Options& options = refits.candidates.front();
  if (options.kind != Kind::lda || !scales_one_scatter(options) || options.decision.costs ||
      options.decision.rejects() || refits.gathers_afresh)
    return false;
  // Rough cycles for one set of labels.
  const auto n = static_cast<double>(rows.table().rows);
  const auto d = static_cast<double>(rows.table().columns);
  const auto classes = static_cast<double>(refits.classes.count);
  const auto folds = static_cast<double>(rows.folds());
  const double own = (folds * ((n * (d + 24)) + (classes * classes * (classes + (2 * d)))) / 2) +
                     (n * d * classes / 2);
  const double refitting = (n * d * (4 + (d / 16))) + (folds * (4e4 + (d * d * d / 4)));
  return n > d + classes && own < refitting && n * d < 0x1p24;
}

std::optional<RelabelledLda> RelabelledLda::of(const RowsByFold& rows, const Refits& refits,
                                               std::size_t fold, const Model& model,
                                               const Execution& execution) {
  const Parameters& parameters = gaussians_of(model).parameters;
  std::vector<double> constants = model.scorer().decision.log_priors();
  const Rule rule = model.scorer().decision.for_scores(1, constants);
  if (seen_classes(parameters) < 2 || !is_ranking(rule)) return std::nullopt;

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
    if (moments.extents[j] == 0) constant.push_back(j);
  }
  TaskRunner runner(execution);
  const std::optional<Whitener> whitener = Whitener::of(total.view(), constant, runner);
  if (!whitener) return std::nullopt;

  const Index features = index(moments.features);
  const auto mean = VectorXd::Map(moments.means.data(), features);
  const VectorXd reach = mean.cwiseAbs() + (count * total.view().variances()).cwiseSqrt();
  const double nearness = whitener->gains()
                              .cwiseProduct(noise_levels(total.view(), reach, moments.epsilons))
                              .maxCoeff();
  const double condition = condition_number(total.view(), *whitener, condition_limit, runner);
  if (condition > condition_limit) return std::nullopt;

  RelabelledLda lda;
  lda.most_inflation_ = std::min(1e3, 1 / (4 * nearness * nearness));
  lda.rounding_ = 1e-13 * std::max(condition, 1.0);
  lda.handicaps_ = handicaps(rule);
  lda.scale_ = rule.scale;
  lda.divisor_ =
      count - (refits.candidates.front().ddof * static_cast<double>(seen_classes(parameters)));
  const auto counts = VectorXd::Map(parameters.weights.data(), index(rule.classes)).array();
  lda.inverse_roots_ = (counts > 0).select(counts.rsqrt(), 0);
  lda.training_ = static_cast<Index>(count);

  MatrixXd centred(features, index(rows.table().rows));
  const auto add = [&](const Piece& piece) {
    for (std::size_t i = 0; i < piece.cells.rows; ++i) {
      for (std::size_t j = 0; j < moments.features; ++j) {
        centred(index(j), index(lda.rows_.size())) =
            (cell(piece.cells, i, j) - moments.means[j]) - moments.mean_remainders[j];
      }
      lda.rows_.push_back(piece.row(i));
    }
  };
  rows.for_each_piece(0, fold, 0, execution, add);
  rows.for_each_piece(fold + 1, rows.folds(), 0, execution, add);
  rows.for_each_piece(fold, fold + 1, 0, execution, add);
  lda.whitened_ = whitener->apply(centred, runner) / std::sqrt(count);
  return lda;
}

std::optional<std::size_t> RelabelledLda::count_right(const std::int32_t* labels) const {
  const Index classes = inverse_roots_.size();
  MatrixXd u = MatrixXd::Zero(whitened_.rows(), classes);
  for (Index i = 0; i < training_; ++i) u.col(labels[rows_[size(i)]]) += whitened_.col(i);
  u = u * inverse_roots_.asDiagonal();
  MatrixXd inverse = MatrixXd::Identity(classes, classes) - u.transpose().lazyProduct(u);
  if (!invert_definite(inverse, 1 / most_inflation_)) return std::nullopt;
  // No variance given the other columns is smaller in W than in T by more than this factor.
  double inflation = 1;
  for (Index k = 0; k < classes; ++k) inflation += inverse(k, k) - 1;
  if (!(inflation < most_inflation_)) return std::nullopt;

  const MatrixXd coefficients =
      u.lazyProduct(inverse) * (scale_ * divisor_ * inverse_roots_).asDiagonal();
  VectorXd offsets = inverse_roots_ / 2;
  for (Index k = 0; k < classes; ++k) offsets[k] *= coefficients.col(k).dot(u.col(k));
  const double gain = coefficients.norm();
  const double least_size = scale_ + offsets.maxCoeff();
  std::size_t right = 0;
  for (Index i = training_; i < whitened_.cols(); ++i) {
    double best = -std::numeric_limits<double>::infinity();
    double second = best;
    Index chosen = 0;
    for (Index k = 0; k < classes; ++k) {
      const double score =
          coefficients.col(k).dot(whitened_.col(i)) - offsets[k] - handicaps_[size(k)];
      second = std::max(second, std::min(score, best));
      chosen = score > best ? k : chosen;
      best = std::max(best, score);
    }
    const double terms = least_size + std::abs(best) + (gain * whitened_.col(i).norm());
    if (!(best - second > rounding_ * inflation * terms)) return std::nullopt;
    right += chosen == labels[rows_[size(i)]] ? 1 : 0;
  }
  return right;
}

}  // namespace discriminant::detail
