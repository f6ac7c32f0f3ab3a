#include "online/live_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "gaussian/rank.hpp"
#include "score/one_row.hpp"
#include "score/rejection.hpp"
#include "score/scorer.hpp"
#include "solve/findings.hpp"
#include "solve/options.hpp"

namespace discriminant::detail {

namespace {

/// Past this width, factoring takes long enough to need threads and interrupts.
constexpr std::size_t most_refactored_features = 1024;

bool is_rounding(double square, double mean, double input_epsilon) {
  return square <= noise_variance(0, mean, input_epsilon, 0);
}

bool changes_by_rank_one(const Options& options) {
  return scales_one_scatter(options) && (is_quadratic(options.kind) || !forgets_by_class(options));
}

}  // namespace

bool LiveModel::can_follow(const Solution& solution, const Moments& moments,
                           const Options& options) {
  if (was_singular(solution.warnings)) return false;
  if (!changes_by_rank_one(options) && !is_diagonal(options.kind) &&
      (moments.holds_rows() || moments.features > most_refactored_features)) {
    return false;
  }
  const Gaussians& gaussians = gaussians_of(solution.model);
  if (gaussians.is_low_rank()) return false;
  // A column that is constant to within rounding stays dropped until a row differs in it by more,
  // which is cheap to see.
  for (const std::size_t j : gaussians.parameters.dropped) {
    for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
      const double mean = gaussians.means()(index(j), index(i));
      if (!is_rounding(gaussians.covariance(i).variance(index(j)), mean, moments.epsilons[j]))
        return false;
    }
  }
  return true;
}

LiveModel::LiveModel(Model model, const Moments& moments, const Options& options)
    : model_(std::move(model)),
      structure_(model_.scorer().gaussians->structure()),
      has_density_(model_.scorer().gaussians->has_density()),
      lost_freedom_(options.ddof *
                    static_cast<double>(
                        structure_.per_class ? 1 : seen_classes(gaussians_of(model_).parameters))),
      anchor_(VectorXd::Zero(index(padded(moments.features)))),
      whitened_means_(anchor_.size(), structure_.per_class ? 0 : index(moments.classes)),
      vector_(anchor_),
      whitened_(anchor_),
      whitened_row_(anchor_),
      values_(moments.classes),
      constants_(moments.classes) {
  const Gaussians& gaussians = *model_.scorer().gaussians;
  factors_.reserve(gaussians.whiteners.size());
  for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
    factors_.emplace_back(gaussians.covariance(i), gaussians.whiteners[i]);
  }
  if (!changes_by_rank_one(options)) {
    covariances_.emplace(moments, options);
    outdated_.resize(factors_.size());
  }
  anchor_.head(gaussians.features()) = gaussians.centre(model_.priors());
  for (Index k = 0; k < whitened_means_.cols(); ++k) whiten_mean(moments, size(k));
}

bool LiveModel::follow(const Moments& moments, std::size_t k, double earlier, double weight,
                       const double* r) {
  if (earlier == 0) return false;
  for (const std::size_t j : gaussians_of(model_).parameters.dropped) {
    if (r[j] != 0 &&
        !is_rounding(r[j] * r[j], moments.means[(k * moments.stride) + j], moments.epsilons[j]))
      return false;
  }
  if (covariances_) {
    outdated_[structure_.index_of(k)] = true;
    last_class_ = k;
    return true;
  }
  double before = earlier - lost_freedom_;  // the scatter's divisor
  for (std::size_t other = 0; !structure_.per_class && other < moments.classes; ++other) {
    if (other != k) before += moments.weights[other];
  }
  if (!(before > 0)) return false;
  vector_ = Eigen::Map<const VectorXd>(r, vector_.size()) / std::sqrt(before);
  LiveFactor& factor = factors_[structure_.index_of(k)];
  factor.add(vector_, before / (before + weight), whitened_means_);
  if (!factor.is_accurate() || !is_regular(moments, k)) return false;
  if (structure_.per_class) return true;

  // The other means take turns, so that none gathers rounding.
  if (++next_refresh_ == moments.classes) next_refresh_ = 0;
  whiten_mean(moments, next_refresh_);
  whiten_mean(moments, k);
  return true;
}

bool LiveModel::catch_up(const Moments& moments) {
  if (!covariances_ || !last_class_) return true;
  covariances_->pool(moments);
  for (std::size_t i = 0; i < factors_.size(); ++i) {
    const std::size_t k = structure_.per_class ? i : *last_class_;
    if (moments.weights[k] == 0 || !(outdated_[i] || covariances_->are_coupled())) continue;
    LiveFactor& factor = factors_[i];
    if (!factor.refactor(covariances_->estimate(moments, k),
                         gaussians_of(model_).parameters.dropped) ||
        !factor.is_accurate() || !is_regular(moments, k)) {
      return false;
    }
    outdated_[i] = false;
  }
  for (Index k = 0; k < whitened_means_.cols(); ++k) whiten_mean(moments, size(k));
  last_class_.reset();
  return true;
}

// As `clears_noise` judges it.
bool LiveModel::is_regular(const Moments& moments, std::size_t k) const {
  const LiveFactor& factor = factors_[structure_.index_of(k)];
  const double relative = rounding(structure_.packing(moments.features));
  for (std::size_t j = 0; j < moments.features; ++j) {
    const double variance = factor.variances()[index(j)];
    const double precision = factor.precisions()[index(j)];
    if (precision == 0) continue;
    const double noise = noise_variance(variance, moments.means[(k * moments.stride) + j],
                                        moments.epsilons[j], relative);
    if (!(noise * precision < 1) || variance < Moments::quiet_variance) return false;
  }
  return true;
}

void LiveModel::mean_less(const Moments& moments, std::size_t k, const double* point) {
  const auto entries = [&](const double* first) {
    return Eigen::Map<const VectorXd>(first, vector_.size());
  };
  vector_ = (entries(&moments.means[k * moments.stride]) - entries(point)) +
            entries(&moments.mean_remainders[k * moments.stride]);
}

void LiveModel::whiten_mean(const Moments& moments, std::size_t k) {
  mean_less(moments, k, anchor_.data());
  if (moments.weights[k] == 0) vector_.setZero();
  factors_[0].apply(vector_, whitened_);
  whitened_means_.col(index(k)) = whitened_;
}

bool LiveModel::is_near() const {
  constexpr double most_cancellation = 1e4;
  return vector_.cwiseAbs2().dot(factors_[0].precisions()) < most_cancellation * most_cancellation;
}

void LiveModel::whiten_gap(const Moments& moments, std::size_t k, std::size_t from) {
  mean_less(moments, k, &moments.means[from * moments.stride]);
  vector_ -=
      Eigen::Map<const VectorXd>(&moments.mean_remainders[from * moments.stride], vector_.size());
  factors_[0].apply(vector_, whitened_);
}

// A distant row's distances are too large to show their differences. With z = W (m_b - x) for the
// nearest class b and g = W (m_k - m_b), class k's exceeds b's by g'(g + 2 z).
void LiveModel::compare_with_nearest(const Moments& moments, const double* row) {
  std::size_t nearest = moments.classes;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] == 0) continue;
    if (nearest == moments.classes || values_[k] < values_[nearest]) nearest = k;
  }
  mean_less(moments, nearest, row);
  factors_[0].apply(vector_, whitened_row_);
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] == 0) continue;
    whiten_gap(moments, k, nearest);
    values_[k] = whitened_.dot(whitened_ + (2 * whitened_row_));
  }
}

/// The length of w = C^-1 (m_1 - m_0), which turns log odds into Fisher's scores.
double LiveModel::fisher_length(const Moments& moments) {
  whiten_gap(moments, 1, 0);
  factors_[0].apply_transposed(whitened_, vector_);
  return vector_.hypotNorm();
}

Rule LiveModel::evaluate(const Moments& moments, const double* row) {
  const Scorer& scorer = model_.scorer();
  const bool quadratic = structure_.per_class;
  vector_ = Eigen::Map<const VectorXd>(row, vector_.size()) - anchor_;
  const bool shared = !quadratic && is_near();
  if (shared) factors_[0].apply(vector_, whitened_);
  const bool counted = scorer.decision.follows_weights();
  for (std::size_t k = 0; k < moments.classes; ++k) {
    const LiveFactor& factor = factors_[structure_.index_of(k)];
    constants_[k] = (counted ? std::log(moments.weights[k]) : scorer.decision.log_priors()[k]) -
                    (quadratic ? factor.log_determinant() / 2 : 0);
    if (moments.weights[k] == 0) {
      values_[k] = 0;
    } else if (shared) {
      values_[k] = (whitened_ - whitened_means_.col(index(k))).squaredNorm();
    } else {
      mean_less(moments, k, row);
      values_[k] = factor.squared_length(vector_);
    }
  }
  if (!quadratic && !shared) compare_with_nearest(moments, row);
  return scorer.decision.for_scores(has_density_ ? -0.5 : -0.5 / fisher_length(moments),
                                    constants_);
}

Status LiveModel::predict(const Moments& moments, const double* row, std::int32_t* out) {
  const Rule rule = evaluate(moments, row);
  if (!are_finite(model_.scorer(), values_.data())) return Status::not_finite;
  const Scorer& scorer = model_.scorer();
  *out = choose_row(scorer.kernels, rule, values_.data());
  const auto k = static_cast<std::size_t>(*out);
  const auto distance = [&] {
    if (moments.weights[k] == 0) return std::numeric_limits<double>::quiet_NaN();
    mean_less(moments, k, row);
    return factors_[structure_.index_of(k)].squared_length(vector_);
  };
  if (scorer.rejects && is_row_rejected(scorer, rule, values_.data(), k, distance)) *out = rejected;
  return Status::ok;
}

Status LiveModel::posterior(const Moments& moments, const double* row, double* out) {
  if (!has_density_) return Status::unsupported;
  const Rule rule = evaluate(moments, row);
  if (!are_finite(model_.scorer(), values_.data())) return Status::not_finite;
  std::copy(values_.begin(), values_.end(), out);
  model_.scorer().kernels.normalize_row(rule, out);
  return Status::ok;
}

}  // namespace discriminant::detail
