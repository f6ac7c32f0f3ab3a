// From statistics to a model: drops redundant columns, and repairs or refuses singular covariances.

#include "solve/solve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "discriminant/solve.hpp"
#include "gaussian/gaussians.hpp"
#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "solve/calibration.hpp"
#include "solve/diagnostics.hpp"
#include "solve/estimate.hpp"
#include "solve/options.hpp"
#include "statistics/limits.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// The smallest shrinkage used in a repair: it makes a singular direction usable, and barely
/// changes the others.
constexpr double min_shrinkage = 1e-6;
/// The standard deviation given to a column that is constant within classes, as a fraction of the
/// smallest gap between its class means.
constexpr double separator_deviation = 1e-4;

struct Estimate {
  Covariance covariance;
  std::optional<Whitener> whitener;
  double shrinkage = 0;  // as the options ask, before any repair
};

void subtract_mean_column(MatrixXd& columns) {
  VectorXd sum = columns.col(0);
  for (Index k = 1; k < columns.cols(); ++k) sum += columns.col(k);
  sum /= static_cast<double>(columns.cols());
  for (Index k = 0; k < columns.cols(); ++k) columns.col(k) -= sum;
}

class Solver {
 public:
  Solver(const Moments& moments, const Options& options, SolveDiagnostics& diagnostics,
         TaskRunner& runner)
      : moments_(moments),
        options_(options),
        diagnostics_(diagnostics),
        runner_(runner),
        total_weight_(moments.total_weight()),
        rule_(moments, options),
        degrees_of_freedom_(regularization().sample().degrees_of_freedom()),
        gaussians_{estimate_means(moments, options.kind)} {}

  /// Call only once.
  Gaussians run() {
    std::vector<Estimate> estimates;
    Covariance within = within_covariance(moments_, options_);
    const bool per_class = gaussians_.structure().per_class;
    const Covariance unshrunk = per_class ? within : Covariance();
    Estimate shared = solve_shared(std::move(within));
    diagnostics_.scarcity = regularization().scarcity();
    if (regularization().has_offsets() && shared.whitener) calibrate_by(shared, *shared.whitener);
    if (per_class) {
      estimates = solve_classes(unshrunk, shared);
    } else {
      estimates.push_back(std::move(shared));
    }
    for (Estimate& estimate : estimates) adopt(std::move(estimate));
    gaussians_.parameters.dropped = diagnostics_.dropped;
    gaussians_.degrees_of_freedom =
        fewest_degrees_of_freedom(moments_.kish_sizes, per_class && options_.pooling < 1);
    return std::move(gaussians_);
  }

  [[nodiscard]] std::vector<Warning> warnings() const {
    return warnings_for(diagnostics_, moments_, options_);
  }

 private:
  [[nodiscard]] const Regularization& regularization() const { return rule_.regularization(); }

  /// The intensity after a repair has shrunk the estimate further.
  [[nodiscard]] double total_shrinkage(const Estimate& estimate) const {
    return estimate.shrinkage + (diagnostics_.shrinkage * (1 - estimate.shrinkage));
  }

  [[nodiscard]] MeanSeparation separation_under(const Whitener& whitener) const {
    // The inner products under P are those of `left` with `right`. Class 0's difference is zero.
    MatrixXd left = gaussians_.mean_differences();
    MatrixXd solved;
    const Index others = left.cols() - 1;
    if (whitener.woodbury() == nullptr) {
      left.rightCols(others) = whitener.apply(left.rightCols(others), runner_);
    } else {
      solved = left;
      solved.rightCols(others) = whitener.solve(left.rightCols(others), runner_).columns;
      subtract_mean_column(solved);
    }
    subtract_mean_column(left);
    const MatrixXd& right = solved.size() > 0 ? solved : left;
    std::vector<RankedClass> classes(moments_.classes);
    for (std::size_t k = 0; k < classes.size(); ++k) classes[k].second = k;
    return mean_separation(classes, [&](std::size_t j, std::size_t k) {
      return left.col(index(j)).dot(right.col(index(k)));
    });
  }

  void calibrate_by(const Estimate& shared, const Whitener& whitener) {
    const double intensity = total_shrinkage(shared);
    const double trace = whitener.woodbury() != nullptr && intensity <= nearly_diagonal
                             ? whitener.woodbury()->low_rank_trace() / (1 - intensity)
                             : whitened_trace(intensity, rule_.pooled_variances(),
                                              shared.covariance.view().variances(),
                                              whitener.root_precisions().cwiseAbs2());
    const MeanSeparation separation =
        regularization().scarcity() > 0 ? separation_under(whitener) : MeanSeparation();
    Calibration& calibration = gaussians_.parameters.calibration;
    calibration = calibrate(regularization(), intensity, trace, separation);
    if (!gaussians_.has_density()) calibration.temperature = 1;
    for (std::size_t k = 0; k < moments_.classes; ++k)
      calibration.offsets.push_back(offset_of(regularization(), calibration, moments_.rows(k)));
  }

  [[nodiscard]] std::optional<Whitener> factor(const Covariance& covariance) const {
    return Whitener::of(covariance.view(), diagnostics_.dropped, runner_);
  }

  /// The dimension to compare a sample size with: the kept columns, or 1 for a diagonal covariance.
  [[nodiscard]] double coupled_features() const {
    const std::size_t kept = moments_.features - diagnostics_.dropped.size();
    return static_cast<double>(gaussians_.structure().coupled(kept));
  }

  void refuse_unless_regularizing() const {
    if (!options_.regularize) refuse(diagnostics_, moments_, options_);
  }

  /// The within-class covariance decides which columns are dropped, for every kind of model.
  Estimate solve_shared(Covariance covariance) {
    const double shrinkage = rule_.shrink(covariance, regularization().pooled_shrinkage(), runner_);
    const VectorXd mean_sizes = gaussians_.means().cwiseAbs().rowwise().maxCoeff();
    const VectorXd noise = noise_levels(covariance.view(), mean_sizes, moments_.epsilons);
    std::optional<Whitener> whitener = factor(covariance);
    if (whitener && exceeds_noise(*whitener, noise))
      return {std::move(covariance), std::move(whitener), shrinkage};

    Dependence dependence =
        find_dependence(covariance.view(), noise, {}, gaussians_.mean_differences(), runner_);
    diagnostics_.dropped = std::move(dependence.redundant);
    diagnostics_.separating = std::move(dependence.separating);
    if (diagnostics_.separating.empty()) {
      if (!diagnostics_.dropped.empty()) whitener = factor(covariance);
      if (whitener) return {std::move(covariance), std::move(whitener), shrinkage};
    }
    diagnostics_.within_is_singular = true;
    keep_collinear_columns_if_rows_are_few(covariance.view(), noise);
    refuse_unless_regularizing();
    Estimate repaired = repair_shared(covariance, noise);
    repaired.shrinkage = shrinkage;
    return repaired;
  }

  /// With few rows, which columns count as collinear depends on their order, and the repair shrinks
  /// so much that this arbitrary choice would change the model. That shrinkage also makes collinear
  /// columns harmless, so only the constant ones are dropped.
  void keep_collinear_columns_if_rows_are_few(CovarianceView covariance, const VectorXd& noise) {
    std::vector<std::size_t> constant;
    for (const std::size_t j : diagnostics_.dropped) {
      if (std::sqrt(covariance.variance(index(j))) <= noise[index(j)]) constant.push_back(j);
    }
    const std::size_t varying = gaussians_.structure().coupled(moments_.features - constant.size());
    if (are_few(degrees_of_freedom_, static_cast<double>(varying)))
      diagnostics_.dropped = std::move(constant);
  }

  Estimate repair_shared(const Covariance& singular, const VectorXd& noise) {
    repaired_variances_ = singular.view().variances();
    for (const std::size_t column : diagnostics_.separating) {
      const Index j = index(column);
      if (std::sqrt(repaired_variances_[j]) > noise[j]) continue;
      repaired_variances_[j] =
          std::max(repaired_variances_[j], std::pow(separating_deviation(j, noise[j]), 2));
      if (!std::isnormal(repaired_variances_[j])) {
        fail(Cause::magnitude, "the squares of {} overflow or underflow; rescale it",
             column_named(column));
      }
      diagnostics_.constant_separators.push_back(column);
    }
    // With many rows the singular direction is real, and heavy shrinkage would blur it. With few,
    // it is an artefact of the sample, so the automatic intensity is used, unless it already has
    // been.
    const bool only_constant = !diagnostics_.constant_separators.empty() &&
                               diagnostics_.constant_separators == diagnostics_.separating;
    double share = only_constant ? 0 : min_shrinkage;
    if (!adapts_to_rows(options_) && !singular.view().diagonal() &&
        are_few(degrees_of_freedom_, coupled_features())) {
      const Correlations correlations =
          correlations_of(singular.view(), singular.view().variances(), runner_);
      share = std::max(share, oracle_shrinkage(correlations, degrees_of_freedom_));
    }
    for (;; share = std::clamp(100 * share, min_shrinkage, 1.0)) {
      diagnostics_.shrinkage = share;
      Estimate repaired{singular, std::nullopt};
      apply_repair(repaired.covariance);
      repaired.whitener = factor(repaired.covariance);
      if (repaired.whitener) return repaired;
      if (share == 1) refuse(diagnostics_, moments_, options_);
    }
  }

  /// A standard deviation at which column j separates even its two closest classes. Each gap is
  /// compared with the rounding error of its own two means, since one distant class would make
  /// `column_noise` larger than the other gaps.
  [[nodiscard]] double separating_deviation(Index j, double column_noise) const {
    VectorXd means = gaussians_.means().row(j);
    std::sort(means.begin(), means.end());
    std::optional<double> smallest;
    for (Index k = 1; k < means.size(); ++k) {
      const double gap = means[k] - means[k - 1];
      const double noise =
          2 * moments_.epsilons[size(j)] * std::max(std::abs(means[k]), std::abs(means[k - 1]));
      const double deviation = std::max(separator_deviation * gap, noise);
      if (gap > noise) smallest = std::min(smallest.value_or(deviation), deviation);
    }
    return smallest.value_or(column_noise);
  }

  void apply_repair(Covariance& covariance) const {
    for (const std::size_t j : diagnostics_.constant_separators) {
      covariance.raise_variance(index(j), repaired_variances_[index(j)]);
    }
    covariance.blend(diagnostics_.shrinkage, repaired_variances_);
  }

  /// Runs `work` for each class, on several threads if the factors are large enough to pay for
  /// them.
  template <class Work>
  void for_each_class(const Work& work) const {
    const double d = coupled_features();
    const bool worthwhile = d * d * (d + 100) * static_cast<double>(moments_.classes) > 4e6;
    // Limits the workspace to about 1 GB.
    const auto affordable = static_cast<std::size_t>(std::max(1.0, 6e7 / ((d * d) + 1)));
    runner_.run(moments_.classes,
                worthwhile ? std::min(runner_.workers_for(moments_.classes), affordable) : 1,
                [&](std::size_t /*worker*/, std::size_t k) { work(k); });
  }

  [[nodiscard]] VectorXd class_noise(const Covariance& covariance, std::size_t k) const {
    VectorXd noise = noise_levels(covariance.view(), gaussians_.means().col(index(k)).cwiseAbs(),
                                  moments_.epsilons);
    for (const std::size_t j : diagnostics_.constant_separators)
      noise[index(j)] = 0;  // already repaired
    return noise;
  }

  [[nodiscard]] std::vector<std::size_t> dependent_columns(const Covariance& covariance,
                                                           std::size_t k) const {
    return find_dependence(covariance.view(), class_noise(covariance, k), diagnostics_.dropped,
                           MatrixXd(index(moments_.features), 0), runner_)
        .redundant;
  }

  /// A class whose covariance is singular gets no whitener.
  [[nodiscard]] Estimate solve_class(std::size_t k, const Covariance& within,
                                     const Estimate& shared) const {
    const CovarianceWeights weights =
        covariance_weights(options_, moments_.weights[k], total_weight_, moments_.classes);
    Estimate own{class_covariance(moments_, k, weights, within, options_), std::nullopt};
    own.shrinkage =
        rule_.shrink(own.covariance, regularization().class_shrinkage(moments_.rows(k)), runner_);
    apply_repair(own.covariance);
    const double borrowed = diagnostics_.pooled_shares[k];
    own.covariance.blend(borrowed, shared.covariance);
    own.shrinkage += borrowed * (shared.shrinkage - own.shrinkage);
    own.whitener = factor(own.covariance);
    if (own.whitener && !exceeds_noise(*own.whitener, class_noise(own.covariance, k)) &&
        !dependent_columns(own.covariance, k).empty()) {
      own.whitener.reset();
    }
    return own;
  }

  /// Throws if it would take too much memory to blend a low-rank pooled covariance into this many
  /// classes, each of which then needs a factor of that rank.
  static void check_blends(std::size_t classes, const Covariance& within) {
    if (const LowRank* pooled = within.view().low_rank())
      check_factors(classes, size(pooled->factor.rank()));
  }

  std::vector<Estimate> solve_classes(const Covariance& within, const Estimate& shared) {
    std::vector<Estimate> estimates(moments_.classes);
    std::vector<double>& shares = diagnostics_.pooled_shares;
    for (std::size_t k = 0; k < moments_.classes; ++k)
      shares.push_back(regularization().borrowed_share(moments_.rows(k)));
    const std::size_t borrowers =
        shares.size() - size(std::count(shares.begin(), shares.end(), 0.0));
    check_blends(options_.pooling > 0 ? moments_.classes : borrowers, within);
    for_each_class([&](std::size_t k) { estimates[k] = solve_class(k, within, shared); });
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      if (!estimates[k].whitener) diagnostics_.singular_classes.push_back(k);
    }
    if (!diagnostics_.singular_classes.empty()) {
      const std::size_t first = diagnostics_.singular_classes.front();
      diagnostics_.dependent_columns = dependent_columns(estimates[first].covariance, first);
      refuse_unless_regularizing();
    } else if (!diagnostics_.within_is_singular) {
      return estimates;
    }
    // A class whose covariance is barely nonsingular has a much narrower density than the repaired
    // classes, and would lose most of its rows to them. So small classes are blended too, unless
    // they have already borrowed.
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      const bool small =
          !adapts_to_rows(options_) &&
          is_small_class(moments_.rows(k), static_cast<std::size_t>(coupled_features()));
      if (small || !estimates[k].whitener) diagnostics_.blended_classes.push_back(k);
    }
    const auto& blended = diagnostics_.blended_classes;
    check_blends(blended.size(), within);
    for_each_class([&](std::size_t k) {
      if (!std::binary_search(blended.begin(), blended.end(), k)) return;
      shares[k] += (1 - shares[k]) * blend(estimates[k], k, shared.covariance);
    });
    return estimates;
  }

  /// Blends the shared covariance into class k's, with the weight of one row per feature (of one
  /// row in all, if diagonal). Returns its share.
  double blend(Estimate& own, std::size_t k, const Covariance& shared) const {
    const double rows = std::max(coupled_features(), 1.0);
    const double share =
        std::max(rows / (rows + std::max(moments_.rows(k) - 1, 0.0)), min_shrinkage);
    own.covariance.blend(share, shared);
    own.whitener = factor(own.covariance);
    if (own.whitener) return share;
    own.covariance = shared;
    own.whitener = factor(shared);
    return 1;
  }

  void adopt(Estimate estimate) {
    if (!estimate.whitener) refuse(diagnostics_, moments_, options_);
    const double condition =
        condition_number(estimate.covariance.view(), *estimate.whitener, condition_limit, runner_);
    if (condition > diagnostics_.condition) {
      diagnostics_.condition = condition;
      if (gaussians_.structure().per_class) diagnostics_.worst_class = gaussians_.whiteners.size();
    }
    gaussians_.shrinkages.push_back(total_shrinkage(estimate));
    gaussians_.whiteners.push_back(std::move(*estimate.whitener));
    std::move(estimate.covariance).move_to(gaussians_.parameters.covariances, gaussians_.low_ranks);
  }

  const Moments& moments_;
  const Options& options_;
  SolveDiagnostics& diagnostics_;
  TaskRunner& runner_;
  double total_weight_;
  CovarianceRule rule_;
  double degrees_of_freedom_;  // of the pooled covariance
  Gaussians gaussians_;
  VectorXd repaired_variances_;
};

/// Solves for the classes that have weight. The others get copies of the first one's distribution.
Solution solve_seen(const Statistics& statistics, const std::vector<std::size_t>& seen,
                    const Options& options, SolveDiagnostics& diagnostics, TaskRunner& runner) {
  check_decision(options.kind, seen.size(), {});
  const auto number = [&](std::size_t k) { return seen[k]; };
  const Statistics selected = statistics.select(seen);
  Solver solver(selected.moments(), options, diagnostics, runner);
  Gaussians fitted;
  try {
    fitted = solver.run();
  } catch (const Diagnosis& error) {
    fail(error.cause(), Message::of(error).renumbered(Subject::class_index, number));
  }
  std::vector<Warning> warnings = solver.warnings();
  for (Warning& warning : warnings) {
    warning =
        warning_of(warning.cause, Message::of(warning).renumbered(Subject::class_index, number));
  }

  std::vector<std::size_t> sources(statistics.classes());
  for (std::size_t k = 0; k < seen.size(); ++k) sources[seen[k]] = k;
  Gaussians all{estimate_means(statistics.moments(), options.kind)};
  Eigen::Map<MatrixXd>(all.parameters.means.data(), all.features(), all.classes()) =
      fitted.means()(Eigen::indexing::all, sources);
  all.take_covariances(fitted, sources);
  return {model_of(std::move(all), options.decision, runner), std::move(warnings)};
}

/// Whether to convert low-rank moments to dense ones first. If every class's covariance will
/// include the pooled rows, and those are many, a triangular factor with the screen scores faster
/// than the low-rank form.
bool scores_better_as_matrices(const Moments& moments, const Options& options) {
  return blends_if_rows_are_few(options) && 4 * moments.residual_count() > moments.features &&
         moments.features <= max_screen_features &&
         matrices_fit(moments.features, moments.classes, moments.structure);
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): formed scatters hold no rows
Solution solve_with_diagnostics(const Statistics& statistics, const Options& options,
                                SolveDiagnostics& diagnostics, const Execution& execution,
                                Screening screening) {
  check_options(options, statistics.classes());
  check_stream(options, statistics.classes(), statistics.scatter());
  check_moments(statistics.moments());
  if (scores_better_as_matrices(statistics.moments(), options)) {
    Statistics formed = statistics;
    formed.moments().form_scatters(execution);
    return solve_with_diagnostics(formed, options, diagnostics, execution, screening);
  }
  TaskRunner runner(execution);
  std::vector<std::size_t> seen;
  for (std::size_t k = 0; k < statistics.classes(); ++k) {
    if (statistics.weights()[k] > 0) seen.push_back(k);
  }
  if (seen.size() < statistics.classes())
    return solve_seen(statistics, seen, options, diagnostics, runner);
  Solver solver(statistics.moments(), options, diagnostics, runner);
  return {model_of(solver.run(), options.decision, runner, screening), solver.warnings()};
}

std::optional<Model> single_class_model(const Statistics& statistics, const Options& options) {
  if (statistics.moments().seen_classes() != 1) return std::nullopt;
  const std::vector<double>& weights = statistics.weights();
  // With every column dropped, the priors decide alone.
  const std::size_t d = statistics.features();
  const std::vector<double> zeros(weights.size() * d);
  Parameters parameters{Kind::naive_lda,
                        d,
                        weights,
                        zeros,
                        zeros,
                        {std::vector(d, 1.0)},
                        std::vector<std::size_t>(d)};
  std::iota(parameters.dropped.begin(), parameters.dropped.end(), 0);
  const Execution execution;
  TaskRunner runner(execution);
  Gaussians gaussians{std::move(parameters)};
  gaussians.factor(runner);
  Decision decision;
  decision.marginalize = options.decision.marginalize;
  return model_of(std::move(gaussians), decision, runner);
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

Solution solve(const Statistics& statistics, const Options& options, const Execution& execution) {
  detail::SolveDiagnostics diagnostics;
  return detail::solve_with_diagnostics(statistics, options, diagnostics, execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
