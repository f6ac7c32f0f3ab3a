#include "online/incremental_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "gaussian/rank.hpp"
#include "score/decide.hpp"
#include "score/scorer.hpp"
#include "solve/diagnostics.hpp"
#include "solve/estimate.hpp"
#include "solve/options.hpp"

namespace discriminant::detail {
namespace {

VectorXd with_padding(const VectorXd& v) {
  VectorXd result = VectorXd::Zero(index(padded(size(v.size()))));
  result.head(v.size()) = v;
  return result;
}

}  // namespace

IncrementalWhitener::IncrementalWhitener(CovarianceView covariance, const Whitener& whitener)
    : features_(covariance.features()),
      diagonal_(covariance.diagonal()),
      diagonal_entries_(diagonal_ ? whitener.matrix() : Buffer()),
      triangle_(whitener.triangle()),
      update_(triangle_.order()),
      log_determinant_(whitener.log_determinant()),
      variances_(with_padding(covariance.variances())),
      precisions_(with_padding(whitener.root_precisions().cwiseAbs2())),
      initial_inflation_(inflation()),
      zeros_(VectorXd::Zero(variances_.size())),
      z_(zeros_),
      row_scales_(zeros_) {}

void IncrementalWhitener::apply(const VectorXd& x, VectorXd& out) const {
  if (!diagonal_) return triangle_.multiply(x, out);
  out = x.cwiseProduct(Eigen::Map<const VectorXd>(diagonal_entries_.data(), x.size()));
}

void IncrementalWhitener::apply_transposed(const VectorXd& z, VectorXd& out) const {
  if (diagonal_) return apply(z, out);
  triangle_.multiply_transposed(z, out);
}

double IncrementalWhitener::squared_length(const VectorXd& x) const {
  const Affine function{zeros_.data(), entries(), zeros_.data()};
  const Map map{diagonal_ ? Shape::diagonal : Shape::triangular, size(features_), 1, &function,
                nullptr};
  double length = 0;
  return kernels_->evaluate_row(map, x.data(), Precision::float64, 0, 1, &length)
             ? length
             : std::numeric_limits<double>::quiet_NaN();
}

void IncrementalWhitener::find_log_determinant() {
  const double* factor = entries();
  const std::size_t features = size(features_);
  const bool diagonal = diagonal_;
  double sum = 0;
  for (std::size_t j = 0; j < features; ++j) {
    const double entry = factor[diagonal ? j : triangular_position(j, j)];
    if (entry > 0) sum -= 2 * std::log(entry);
  }
  log_determinant_ = sum;
}

bool IncrementalWhitener::refactor(double* matrix, const std::vector<std::size_t>& dropped) {
  const std::size_t step = diagonal_ ? 1 : row_stride(size(features_)) + 1;
  for (std::size_t j = 0; j < size(features_); ++j) variances_[index(j)] = matrix[j * step];
  // An infinite variance makes the column's row and column of W zero.
  for (const std::size_t j : dropped) matrix[j * step] = std::numeric_limits<double>::infinity();
  if (diagonal_) {
    precisions_.head(features_) = VectorXd::Map(matrix, features_).cwiseInverse();
    VectorXd::Map(diagonal_entries_.data(), precisions_.size()) = precisions_.cwiseSqrt();
  } else if (!triangle_.assign_inverse_factor(matrix, precisions_)) {
    return false;
  }
  find_log_determinant();
  error_ = 0;
  return std::isfinite(inflation());
}

void IncrementalWhitener::add(const VectorXd& r, double scale, MatrixXd& whitened) {
  apply(r, z_);
  variances_ = scale * (variances_ + r.cwiseAbs2());
  if (diagonal_) {
    add_diagonal(scale, whitened);
  } else {
    update_.apply(z_, 1, scale, triangle_, precisions_, whitened);
  }
  find_log_determinant();
  // A running bound on the relative error of C. Earlier errors decay by `scale`, as the earlier
  // rows do, and this step adds one rounding of W's largest terms.
  error_ = (scale * error_) + (std::numeric_limits<double>::epsilon() * std::sqrt(inflation()) *
                               (1 + z_.squaredNorm()));
}

void IncrementalWhitener::add_diagonal(double scale, MatrixXd& whitened) {
  row_scales_ = (scale * (1 + z_.array().square())).rsqrt();
  Eigen::Map<VectorXd> root_precisions(diagonal_entries_.data(), z_.size());
  root_precisions.array() *= row_scales_.array();
  precisions_ = root_precisions.cwiseAbs2();
  whitened.array().colwise() *= row_scales_.array();
}

bool IncrementalWhitener::is_accurate() const {
  constexpr double max_error = 1e-8;
  // `inflation()` is the sum of the variance inflation factors. As in `condition_number`, d times
  // it bounds the condition number.
  const double tolerated =
      std::max(condition_limit / static_cast<double>(features_), 2 * initial_inflation_);
  return error_ < max_error && inflation() < tolerated;
}

IncrementalCovariances::IncrementalCovariances(const Moments& moments, const Options& options)
    : options_(options),
      rule_(moments, options),
      structure_(Structure::of(options_.kind)),
      features_(index(moments.features)),
      stride_(index(moments.stride)),
      seen_classes_(moments.seen_classes()),
      shares_(moments.scatter_count()),
      matrix_(Moments::scatter_size(moments.features, structure_)),
      within_(options_.pooling > 0 ? matrix_.size() : 0),
      shared_(structure_.per_class && adapts_to_rows(options) ? matrix_.size() : 0),
      target_(features_),
      scales_(features_) {}

bool IncrementalCovariances::is_coupled(const Moments& moments, std::size_t k) const {
  const Regularization& regularization = rule_.regularization();
  if (!structure_.per_class) return regularization.scarcity() > 0;
  // The automatic intensity depends on a class's weight, which forgetting also reduces when a row
  // of another class arrives.
  return options_.pooling > 0 || regularization.borrowed_share(moments.rows(k)) > 0 ||
         rule_.blends_variances() ||
         (options_.auto_shrinkage && options_.half_life && !options_.class_forgetting);
}

void IncrementalCovariances::add_scatters(const Moments& moments, std::size_t first,
                                          std::size_t count, Buffer& to) const {
  if (structure_.form == moments.stored().form) {
    return kernels_.add_product_row(
        {&shares_[first], 1, &moments.scatters[moments.scatter_offset(first)],
         moments.scatter_size(), to.data(), 0, 1, to.size(), count, 1, false});
  }
  for (std::size_t k = first; k < first + count; ++k) {
    for (std::size_t j = 0; j < moments.features; ++j)
      to[j] += shares_[k] * moments.square_sum(k, j);
  }
}

void IncrementalCovariances::pool(const Moments& moments) {
  rule_.update(moments);
  const Regularization& regularization = rule_.regularization();
  total_weight_ = moments.total_weight();
  const bool needs_shared =
      !structure_.per_class ||
      regularization.borrowed_share(regularization.sample().smallest_class) > 0;
  if (!needs_shared && within_.empty()) return;
  Buffer& shared = structure_.per_class ? shared_ : matrix_;
  Buffer& pooled = within_.empty() ? shared : within_;
  for (std::size_t k = 0; k < shares_.size(); ++k) {
    CovarianceWeights weights = weights_of(moments, k);
    weights.pooling = 1;
    shares_[k] = weights.pooled() * moments.decay_factors[k];
  }
  std::fill(pooled.begin(), pooled.end(), 0.0);
  add_scatters(moments, 0, shares_.size(), pooled);
  if (!needs_shared) return;
  std::copy(within_.begin(), within_.end(), shared.begin());
  pooled_intensity_ = shrink(shared, regularization.pooled_shrinkage());
}

double* IncrementalCovariances::pooled_estimate() {
  std::copy(shared_.begin(), shared_.end(), matrix_.begin());
  return matrix_.data();
}

double* IncrementalCovariances::class_estimate(const Moments& moments, std::size_t k) {
  const Regularization& regularization = rule_.regularization();
  auto matrix = VectorXd::Map(matrix_.data(), index(matrix_.size()));
  if (within_.empty()) {
    matrix.setZero();
  } else {
    matrix = options_.pooling * VectorXd::Map(within_.data(), matrix.size());
  }
  shares_[k] = weights_of(moments, k).own() * moments.decay_factors[k];
  add_scatters(moments, k, 1, matrix_);
  shrink(matrix_, regularization.class_shrinkage(moments.rows(k)));
  const double borrowed = regularization.borrowed_share(moments.rows(k));
  if (borrowed > 0)
    matrix = ((1 - borrowed) * matrix) + (borrowed * VectorXd::Map(shared_.data(), matrix.size()));
  return matrix_.data();
}

Correlations IncrementalCovariances::correlations(const Buffer& matrix) {
  const auto varies = target_.array() >= Moments::min_variance;
  scales_ = target_.array().rsqrt();
  scales_ = varies.select(scales_, 0);
  double squares = 0;
  for (Index i = 0; i < features_; ++i)
    squares += squared_correlations(&matrix[size(i * (stride_ + 1))], scales_, i);
  return {static_cast<double>(varies.count()), squares, {}};
}

double IncrementalCovariances::shrink(Buffer& matrix, const Shrinkage& shrinkage) {
  if (shrinkage.is_zero()) return 0;
  Eigen::Map<VectorXd, 0, Eigen::InnerStride<>> variances(
      matrix.data(), features_, Eigen::InnerStride<>(structure_.diagonal() ? 1 : stride_ + 1));
  target_ = variances;
  rule_.set_target(target_);
  const double intensity = shrinkage.intensity([&] { return correlations(matrix); });
  VectorXd::Map(matrix.data(), structure_.diagonal() ? features_ : features_ * stride_) *=
      1 - intensity;
  variances += intensity * target_;
  return intensity;
}

namespace {

/// Past this width, factoring takes long enough to need threads and interrupts.
constexpr std::size_t max_refactored_features = 1024;

bool is_rounding(double square, double mean, double input_epsilon) {
  return square <= noise_variance(0, mean, input_epsilon, 0);
}

bool can_refactor(const Moments& moments, const Options& options) {
  return is_diagonal(options.kind) ||
         (!moments.is_low_rank() && moments.features <= max_refactored_features);
}

/// A model that can be updated has dropped exactly its constant columns.
AmpleSizes ample_sizes(const Model& model, const Options& options) {
  return {options, static_cast<double>(gaussians_of(model).rank())};
}

/// Whether the weights alone are ample. Without forgetting they only grow, unlike Kish's sizes.
bool stays_ample(const Moments& moments, const Options& options, const AmpleSizes& ample) {
  if (!adapts_to_rows(options)) return true;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] > 0 && moments.weights[k] < std::max(moments.rows(k), ample.mean_rows))
      return false;
  }
  return !options.half_life && ample.are_met_by(moments);
}

}  // namespace

bool IncrementalModel::can_update(const Solution& solution, const Moments& moments,
                                  const Options& options) {
  if (was_singular(solution.warnings)) return false;
  if (!can_refactor(moments, options) &&
      !(scales_one_scatter(options) && ample_sizes(solution.model, options).are_met_by(moments))) {
    return false;
  }
  const Gaussians& gaussians = gaussians_of(solution.model);
  if (gaussians.is_low_rank()) return false;
  // A column that was dropped as constant stays dropped until a row differs in it by more than
  // rounding, which is cheap to check. A column that was dropped as collinear has no such check.
  for (const std::size_t j : gaussians.parameters.dropped) {
    for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
      const double mean = gaussians.means()(index(j), index(i));
      if (!is_rounding(gaussians.covariance(i).variance(index(j)), mean, moments.epsilons[j]))
        return false;
    }
  }
  return true;
}

IncrementalModel::IncrementalModel(Model model, const Moments& moments, const Options& options)
    : model_(std::move(model)),
      structure_(model_.scorer().gaussians->structure()),
      has_density_(model_.scorer().gaussians->has_density()),
      options_(options),
      seen_classes_(seen_classes(gaussians_of(model_).parameters)),
      ample_(ample_sizes(model_, options)),
      stays_ample_(stays_ample(moments, options, ample_)),
      temperature_(gaussians_of(model_).parameters.calibration.temperature),
      offsets_(gaussians_of(model_).parameters.calibration.offsets),
      outdated_(gaussians_of(model_).whiteners.size()),
      coupled_(outdated_),
      centre_(VectorXd::Zero(index(padded(moments.features)))),
      whitened_means_(centre_.size(), structure_.per_class ? 0 : index(moments.classes)),
      vector_(centre_),
      whitened_(centre_),
      whitened_row_(centre_),
      values_(moments.classes),
      constants_(moments.classes),
      log_priors_(model_.scorer().decision.log_priors()) {
  const Gaussians& gaussians = *model_.scorer().gaussians;
  offsets_.resize(moments.classes);
  factors_.reserve(gaussians.whiteners.size());
  for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
    factors_.emplace_back(gaussians.covariance(i), gaussians.whiteners[i]);
  }
  const bool always_rank_one =
      scales_one_scatter(options) && stays_ample_ && (structure_.per_class || !options.half_life);
  if (!always_rank_one && can_refactor(moments, options)) {
    const IncrementalCovariances& covariances = covariances_.emplace(moments, options);
    for (std::size_t i = 0; i < factors_.size(); ++i)
      coupled_[i] =
          (!structure_.per_class || moments.weights[i] > 0) && covariances.is_coupled(moments, i);
  }
  if (covariances_ && !stays_ample_) {
    if (structure_.per_class) pooled_factor_.emplace(factors_[0]);
    centred_means_.setZero(centre_.size(), index(moments.classes));
    for (std::size_t k = 0; k < moments.classes; ++k) {
      if (moments.weights[k] > 0) ranked_classes_.emplace_back(0, k);
    }
  }
  centre_.head(gaussians.features()) = gaussians.centre(model_.priors());
  for (Index k = 0; k < whitened_means_.cols(); ++k) whiten_mean(moments, size(k));
}

bool IncrementalModel::update(const Moments& moments, std::size_t k, double earlier, double weight,
                              const double* r, bool aged_alike) {
  if (earlier == 0) return false;
  for (const std::size_t j : gaussians_of(model_).parameters.dropped) {
    if (r[j] != 0 &&
        !is_rounding(r[j] * r[j], moments.means[(k * moments.stride) + j], moments.epsilons[j]))
      return false;
  }
  const std::size_t own = structure_.index_of(k);
  const bool is_rank_one = scales_one_scatter(options_) && !outdated_[own] && !coupled_[own] &&
                           (aged_alike || structure_.per_class);
  if (is_rank_one && !update_by_rank_one(moments, k, earlier, weight, r)) return false;
  if (is_rank_one && stays_ample_) return true;
  // While any rows are few, or were at the last factoring, a row can change every covariance.
  if (is_rank_one && ample_.are_met_by(moments) &&
      std::find(coupled_.begin(), coupled_.end(), true) == coupled_.end()) {
    // Only the offsets of small classes remain, and with P = S they follow from the sizes alone.
    const auto columns = static_cast<double>(gaussians_of(model_).rank());
    bool small = false;
    for (std::size_t c = 0; c < moments.classes; ++c) {
      offsets_[c] = 0;
      small = small || (moments.weights[c] > 0 && moments.rows(c) < ample_.mean_rows);
    }
    if (!small) return true;
    const Regularization regularization(options_, {moments, options_}, columns);
    set_calibration(moments, regularization, calibrate(regularization, 0, columns, {}));
    return true;
  }
  outdated_[own] = !is_rank_one;
  last_class_ = k;
  return covariances_.has_value();
}

bool IncrementalModel::update_by_rank_one(const Moments& moments, std::size_t k, double earlier,
                                          double weight, const double* r) {
  double earlier_total = earlier;  // only a pooled covariance needs the other classes' weights
  for (std::size_t other = 0; !structure_.per_class && other < moments.classes; ++other) {
    if (other != k) earlier_total += moments.weights[other];
  }
  const double before =
      covariance_weights(options_, earlier, earlier_total, seen_classes_).divisor();
  if (!(before > 0)) return false;
  vector_ = Eigen::Map<const VectorXd>(r, vector_.size()) / std::sqrt(before);
  IncrementalWhitener& factor = factors_[structure_.index_of(k)];
  factor.add(vector_, before / (before + weight), whitened_means_);
  if (!factor.is_accurate() || !is_regular(moments, k)) return false;
  if (structure_.per_class) return true;

  // Whiten class k's new mean, and one other mean in rotation, so that rounding errors from the
  // updates do not accumulate in any of them.
  if (++next_refresh_ == moments.classes) next_refresh_ = 0;
  whiten_mean(moments, next_refresh_);
  whiten_mean(moments, k);
  return true;
}

bool IncrementalModel::refactor(const Moments& moments) {
  if (!covariances_ || !last_class_) return true;
  covariances_->pool(moments);
  for (std::size_t i = 0; i < factors_.size(); ++i) {
    const std::size_t k = structure_.per_class ? i : *last_class_;
    if (moments.weights[k] == 0) continue;
    const bool coupled = covariances_->is_coupled(moments, k);
    if (!(outdated_[i] || coupled_[i] || coupled)) continue;
    IncrementalWhitener& factor = factors_[i];
    double* matrix = structure_.per_class ? covariances_->class_estimate(moments, k)
                                          : covariances_->pooled_estimate();
    if (!factor.refactor(matrix, gaussians_of(model_).parameters.dropped) ||
        !factor.is_accurate() || !is_regular(moments, k)) {
      return false;
    }
    outdated_[i] = false;
    coupled_[i] = coupled;
  }
  for (Index k = 0; k < whitened_means_.cols(); ++k) whiten_mean(moments, size(k));
  last_class_.reset();
  return covariances_ && recalibrate(moments, *covariances_);
}

bool IncrementalModel::recalibrate(const Moments& moments, IncrementalCovariances& covariances) {
  const CovarianceRule& rule = covariances.rule();
  if (!rule.regularization().has_offsets()) {
    set_calibration(moments, rule.regularization(), {});
    return true;
  }
  if (ranked_classes_.empty()) return false;  // a dropped column has begun to count
  if (pooled_factor_ && !pooled_factor_->refactor(covariances.pooled_estimate(),
                                                  gaussians_of(model_).parameters.dropped)) {
    return false;
  }
  const IncrementalWhitener& factor = pooled_factor_ ? *pooled_factor_ : factors_[0];
  whitened_row_.setZero();
  for (const auto& [length, k] : ranked_classes_) {
    if (pooled_factor_) {
      mean_minus(moments, k, centre_.data());
      factor.apply(vector_, whitened_);
    } else {
      whitened_ = whitened_means_.col(index(k));
    }
    centred_means_.col(index(k)) = whitened_;
    whitened_row_ += whitened_;
  }
  whitened_row_ /= static_cast<double>(ranked_classes_.size());
  centred_means_.colwise() -= whitened_row_;
  const MeanSeparation separation =
      mean_separation(ranked_classes_, [&](std::size_t j, std::size_t k) {
        return centred_means_.col(index(j)).dot(centred_means_.col(index(k)));
      });
  const Index d = index(moments.features);
  const double intensity = covariances.pooled_intensity();
  const double trace = whitened_trace(intensity, rule.pooled_variances(),
                                      factor.variances().head(d), factor.precisions().head(d));
  set_calibration(moments, rule.regularization(),
                  calibrate(rule.regularization(), intensity, trace, separation));
  return true;
}

void IncrementalModel::set_calibration(const Moments& moments, const Regularization& regularization,
                                       const Calibration& calibration) {
  temperature_ = has_density_ ? calibration.temperature : 1;
  for (std::size_t k = 0; k < moments.classes; ++k)
    offsets_[k] =
        moments.weights[k] > 0 ? offset_of(regularization, calibration, moments.rows(k)) : 0;
}

// The test of `exceeds_noise`, without allocating.
bool IncrementalModel::is_regular(const Moments& moments, std::size_t k) const {
  const IncrementalWhitener& factor = factors_[structure_.index_of(k)];
  const double relative = rounding(structure_.packing(moments.features));
  for (std::size_t j = 0; j < moments.features; ++j) {
    const double variance = factor.variances()[index(j)];
    const double precision = factor.precisions()[index(j)];
    if (precision == 0) continue;
    const double noise = noise_variance(variance, moments.means[(k * moments.stride) + j],
                                        moments.epsilons[j], relative);
    if (!(noise * precision < 1) || variance < Moments::min_variance) return false;
  }
  return true;
}

void IncrementalModel::mean_minus(const Moments& moments, std::size_t k, const double* point) {
  const auto entries = [&](const double* first) {
    return Eigen::Map<const VectorXd>(first, vector_.size());
  };
  vector_ = (entries(&moments.means[k * moments.stride]) - entries(point)) +
            entries(&moments.mean_remainders[k * moments.stride]);
}

void IncrementalModel::whiten_mean(const Moments& moments, std::size_t k) {
  mean_minus(moments, k, centre_.data());
  if (moments.weights[k] == 0) vector_.setZero();
  factors_[0].apply(vector_, whitened_);
  whitened_means_.col(index(k)) = whitened_;
}

bool IncrementalModel::is_near() const {
  constexpr double max_cancellation = 1e4;
  return vector_.cwiseAbs2().dot(factors_[0].precisions()) < max_cancellation * max_cancellation;
}

void IncrementalModel::whiten_gap(const Moments& moments, std::size_t k, std::size_t from) {
  mean_minus(moments, k, &moments.means[from * moments.stride]);
  vector_ -=
      Eigen::Map<const VectorXd>(&moments.mean_remainders[from * moments.stride], vector_.size());
  factors_[0].apply(vector_, whitened_);
}

// For a distant row, the differences between its squared distances are lost to rounding, so they
// are computed directly. With z = W (m_b - x) for the nearest class b, and g = W (m_k - m_b), class
// k's squared distance exceeds b's by g'(g + 2 z).
void IncrementalModel::compare_with_nearest(const Moments& moments, const double* row) {
  std::size_t nearest = moments.classes;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] == 0) continue;
    if (nearest == moments.classes || values_[k] < values_[nearest]) nearest = k;
  }
  mean_minus(moments, nearest, row);
  factors_[0].apply(vector_, whitened_row_);
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] == 0) continue;
    whiten_gap(moments, k, nearest);
    values_[k] = whitened_.dot(whitened_ + (2 * whitened_row_));
  }
}

/// The norm of w = C^-1 (m_1 - m_0). Dividing the log odds by it gives Fisher's scores.
double IncrementalModel::fisher_length(const Moments& moments) {
  whiten_gap(moments, 1, 0);
  factors_[0].apply_transposed(whitened_, vector_);
  return vector_.hypotNorm();
}

Rule IncrementalModel::evaluate(const Moments& moments, const double* row) {
  const Scorer& scorer = model_.scorer();
  const bool quadratic = structure_.per_class;
  vector_ = Eigen::Map<const VectorXd>(row, vector_.size()) - centre_;
  const bool shared = !quadratic && is_near();
  if (shared) factors_[0].apply(vector_, whitened_);
  const bool counted = scorer.decision.follows_weights();
  for (std::size_t k = 0; k < moments.classes; ++k) {
    const IncrementalWhitener& factor = factors_[structure_.index_of(k)];
    if (counted) log_priors_[k] = std::log(moments.weights[k]);
    constants_[k] = offsets_[k] - (quadratic ? factor.log_determinant() / 2 : 0);
    if (moments.weights[k] == 0) {
      values_[k] = 0;
    } else if (shared) {
      values_[k] = (whitened_ - whitened_means_.col(index(k))).squaredNorm();
    } else {
      mean_minus(moments, k, row);
      values_[k] = factor.squared_length(vector_);
    }
  }
  if (!quadratic && !shared) compare_with_nearest(moments, row);
  double scale = -0.5;
  if (!has_density_) {
    const double length = fisher_length(moments);
    scale /= length;
    for (double& constant : constants_) constant /= length;
  }
  return scorer.decision.for_scores(scale, constants_, temperature_, log_priors_);
}

Status IncrementalModel::predict(const Moments& moments, const double* row, std::int32_t* out) {
  const Rule rule = evaluate(moments, row);
  if (!are_finite(model_.scorer(), values_.data())) return Status::not_finite;
  *out = decide_row(model_.scorer(), rule, values_.data(), [&](std::size_t k) {
    mean_minus(moments, k, row);
    return factors_[structure_.index_of(k)].squared_length(vector_);
  });
  return Status::ok;
}

Status IncrementalModel::posterior(const Moments& moments, const double* row, double* out) {
  if (!has_density_) return Status::unsupported;
  const Rule rule = evaluate(moments, row);
  if (!are_finite(model_.scorer(), values_.data())) return Status::not_finite;
  std::copy(values_.begin(), values_.end(), out);
  model_.scorer().kernels.normalize_row(rule, out);
  return Status::ok;
}

}  // namespace discriminant::detail
