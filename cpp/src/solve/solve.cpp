// From statistics to a model: drops redundant columns, and repairs or refuses singular covariances.

#include "discriminant/solve.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "gaussian/dependence.hpp"
#include "gaussian/gaussians.hpp"
#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "solve/estimate.hpp"
#include "solve/findings.hpp"
#include "solve/options.hpp"
#include "statistics/limits.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// Shrinkage that makes a singular direction usable and leaves the others as they are.
constexpr double least_shrinkage = 1e-6;
/// A perfect separator's deviation, as a share of the least gap between its class means.
constexpr double separator_deviation = 1e-4;

struct Estimate {
  Covariance covariance;
  std::optional<Whitener> whitener;
  double shrinkage = 0;  // by the options
};

class Solver {
 public:
  Solver(const Moments& moments, const Options& options, Findings& findings, TaskRunner& runner)
      : moments_(moments),
        options_(options),
        findings_(findings),
        runner_(runner),
        freedom_(pooled_freedom(moments)),
        gaussians_{estimate_means(moments, options.kind)} {}

  /// Runs once.
  Gaussians run() {
    std::vector<Estimate> estimates;
    Covariance within = within_covariance(moments_, options_);
    if (gaussians_.structure().per_class) {
      estimates = solve_classes(within, solve_shared(within).covariance);
    } else {
      estimates.push_back(solve_shared(std::move(within)));
    }
    for (Estimate& estimate : estimates) adopt(std::move(estimate));
    gaussians_.parameters.dropped = findings_.dropped;
    return std::move(gaussians_);
  }

  [[nodiscard]] std::vector<Warning> warnings() const {
    return warnings_for(findings_, moments_, options_);
  }

 private:
  [[nodiscard]] std::optional<Whitener> factor(const Covariance& covariance) const {
    return Whitener::of(covariance.view(), findings_.dropped, runner_);
  }

  /// The features that one entry's estimate depends on.
  [[nodiscard]] double coupled_features() const {
    const std::size_t kept = moments_.features - findings_.dropped.size();
    return static_cast<double>(gaussians_.structure().coupled(kept));
  }

  void refuse_unless_regularizing() const {
    if (!options_.regularize) refuse(findings_, moments_, options_);
  }

  /// The within-class covariance decides which columns are dropped, for every kind of model.
  Estimate solve_shared(Covariance covariance) {
    const double shrinkage = shrink(covariance, freedom_, options_, runner_);
    const VectorXd mean_sizes = gaussians_.means().cwiseAbs().rowwise().maxCoeff();
    const VectorXd noise = noise_levels(covariance.view(), mean_sizes, moments_.epsilons);
    std::optional<Whitener> whitener = factor(covariance);
    if (whitener && clears_noise(*whitener, noise))
      return {std::move(covariance), std::move(whitener), shrinkage};

    Dependence dependence =
        find_dependence(covariance.view(), noise, {}, gaussians_.gaps(), runner_);
    findings_.dropped = std::move(dependence.redundant);
    findings_.separating = std::move(dependence.separating);
    if (findings_.separating.empty()) {
      if (!findings_.dropped.empty()) whitener = factor(covariance);
      if (whitener) return {std::move(covariance), std::move(whitener), shrinkage};
    }
    findings_.within_is_singular = true;
    keep_collinear_columns_if_rows_are_few(covariance.view(), noise);
    refuse_unless_regularizing();
    Estimate repaired = repair_shared(covariance, noise);
    repaired.shrinkage = shrinkage;
    return repaired;
  }

  /// With few rows, which columns the others determine depends on their order, and the repair
  /// shrinks far enough for that choice to change the model. The shrinkage also makes collinear
  /// columns harmless, so only the constant ones are dropped.
  void keep_collinear_columns_if_rows_are_few(CovarianceView covariance, const VectorXd& noise) {
    std::vector<std::size_t> constant;
    for (const std::size_t j : findings_.dropped) {
      if (std::sqrt(covariance.variance(index(j))) <= noise[index(j)]) constant.push_back(j);
    }
    const std::size_t varying = gaussians_.structure().coupled(moments_.features - constant.size());
    if (freedom_ < ample_rows * static_cast<double>(varying)) findings_.dropped = constant;
  }

  Estimate repair_shared(const Covariance& singular, const VectorXd& noise) {
    repaired_variances_ = singular.view().variances();
    for (const std::size_t column : findings_.separating) {
      const Index j = index(column);
      if (std::sqrt(repaired_variances_[j]) > noise[j]) continue;
      repaired_variances_[j] =
          std::max(repaired_variances_[j], std::pow(flat_deviation(j, noise[j]), 2));
      if (!std::isnormal(repaired_variances_[j])) {
        fail(Cause::magnitude, "the squares of {} overflow or underflow; rescale it",
             column_named(column));
      }
      findings_.flat.push_back(column);
    }
    // With ample rows the singular direction is real, and heavy shrinkage would blur it.
    const bool only_flat = !findings_.flat.empty() && findings_.flat == findings_.separating;
    double share = only_flat ? 0 : least_shrinkage;
    if (freedom_ < ample_rows * coupled_features()) {
      share = std::max(share, automatic_shrinkage(singular.view(), freedom_, runner_));
    }
    for (;; share = std::clamp(100 * share, least_shrinkage, 1.0)) {
      findings_.shrinkage = share;
      Estimate repaired{singular, std::nullopt};
      apply_repair(repaired.covariance);
      repaired.whitener = factor(repaired.covariance);
      if (repaired.whitener) return repaired;
      if (share == 1) refuse(findings_, moments_, options_);
    }
  }

  /// A deviation at which column j separates even its closest classes. Each pair is judged in the
  /// noise of its own means, since one distant class would drown the others in `column_noise`.
  [[nodiscard]] double flat_deviation(Index j, double column_noise) const {
    VectorXd means = gaussians_.means().row(j);
    std::sort(means.begin(), means.end());
    std::optional<double> least;
    for (Index k = 1; k < means.size(); ++k) {
      const double gap = means[k] - means[k - 1];
      const double noise =
          2 * moments_.epsilons[size(j)] * std::max(std::abs(means[k]), std::abs(means[k - 1]));
      const double deviation = std::max(separator_deviation * gap, noise);
      if (gap > noise) least = std::min(least.value_or(deviation), deviation);
    }
    return least.value_or(column_noise);
  }

  void apply_repair(Covariance& covariance) const {
    for (const std::size_t j : findings_.flat) {
      covariance.raise_variance(index(j), repaired_variances_[index(j)]);
    }
    covariance.blend(findings_.shrinkage, repaired_variances_);
  }

  /// Runs `work` for each class, on several threads if the factors are large enough to pay for
  /// them.
  template <class Work>
  void for_each_class(const Work& work) const {
    const double d = coupled_features();
    const bool worthwhile = d * d * (d + 100) * static_cast<double>(moments_.classes) > 4e6;
    const auto affordable = static_cast<std::size_t>(std::max(1.0, 6e7 / ((d * d) + 1)));  // 1 GB
    runner_.run(moments_.classes,
                worthwhile ? std::min(runner_.workers_for(moments_.classes), affordable) : 1,
                [&](std::size_t /*worker*/, std::size_t k) { work(k); });
  }

  [[nodiscard]] VectorXd class_noise(const Covariance& covariance, std::size_t k) const {
    VectorXd noise = noise_levels(covariance.view(), gaussians_.means().col(index(k)).cwiseAbs(),
                                  moments_.epsilons);
    for (const std::size_t j : findings_.flat) noise[index(j)] = 0;  // already repaired
    return noise;
  }

  [[nodiscard]] std::vector<std::size_t> dependent_columns(const Covariance& covariance,
                                                           std::size_t k) const {
    return find_dependence(covariance.view(), class_noise(covariance, k), findings_.dropped,
                           MatrixXd(index(moments_.features), 0), runner_)
        .redundant;
  }

  /// A class whose covariance is singular gets no whitener.
  [[nodiscard]] Estimate solve_class(std::size_t k, const Covariance& within) const {
    Estimate own{class_covariance(moments_, k, within, options_), std::nullopt};
    const double freedom = class_freedom(moments_.weights[k], freedom_, options_.pooling);
    own.shrinkage = shrink(own.covariance, freedom, options_, runner_);
    apply_repair(own.covariance);
    own.whitener = factor(own.covariance);
    if (own.whitener && !clears_noise(*own.whitener, class_noise(own.covariance, k)) &&
        !dependent_columns(own.covariance, k).empty()) {
      own.whitener.reset();
    }
    return own;
  }

  /// Each class that takes in a pooled covariance of low rank gets a factor of that rank.
  static void check_blends(std::size_t classes, const Covariance& within) {
    if (const LowRank* pooled = within.view().low_rank())
      check_factors(classes, size(pooled->factor.rank()));
  }

  std::vector<Estimate> solve_classes(const Covariance& within, const Covariance& shared) {
    std::vector<Estimate> estimates(moments_.classes);
    if (options_.pooling > 0) check_blends(moments_.classes, within);
    for_each_class([&](std::size_t k) { estimates[k] = solve_class(k, within); });
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      if (!estimates[k].whitener) findings_.singular_classes.push_back(k);
    }
    if (!findings_.singular_classes.empty()) {
      const std::size_t first = findings_.singular_classes.front();
      findings_.culprits = dependent_columns(estimates[first].covariance, first);
      refuse_unless_regularizing();
    } else if (!findings_.within_is_singular) {
      return estimates;
    }
    // A class that is only just regular would lose most of its rows to the repaired ones, so small
    // classes are blended too.
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      const bool small =
          is_small(moments_.weights[k], static_cast<std::size_t>(coupled_features()));
      if (small || !estimates[k].whitener) findings_.blended_classes.push_back(k);
    }
    const auto& blended = findings_.blended_classes;
    check_blends(blended.size(), within);
    findings_.blend_shares.resize(blended.size());
    for_each_class([&](std::size_t k) {
      const auto found = std::lower_bound(blended.begin(), blended.end(), k);
      if (found == blended.end() || *found != k) return;
      findings_.blend_shares[size(found - blended.begin())] = blend(estimates[k], k, shared);
    });
    return estimates;
  }

  /// Weighs in the shared covariance as if it were one row per coupled feature. Returns its share.
  double blend(Estimate& own, std::size_t k, const Covariance& shared) const {
    const double rows = std::max(coupled_features(), 1.0);
    const double share =
        std::max(rows / (rows + std::max(moments_.weights[k] - 1, 0.0)), least_shrinkage);
    own.covariance.blend(share, shared);
    own.whitener = factor(own.covariance);
    if (own.whitener) return share;
    own.covariance = shared;
    own.whitener = factor(shared);
    return 1;
  }

  void adopt(Estimate estimate) {
    if (!estimate.whitener) refuse(findings_, moments_, options_);
    const double condition =
        condition_number(estimate.covariance.view(), *estimate.whitener, condition_limit, runner_);
    if (condition > findings_.condition) {
      findings_.condition = condition;
      if (gaussians_.structure().per_class) findings_.worst_class = gaussians_.whiteners.size();
    }
    gaussians_.shrinkages.push_back(estimate.shrinkage +
                                    (findings_.shrinkage * (1 - estimate.shrinkage)));
    gaussians_.whiteners.push_back(std::move(*estimate.whitener));
    std::move(estimate.covariance).move_to(gaussians_.parameters.covariances, gaussians_.low_ranks);
  }

  const Moments& moments_;
  const Options& options_;
  Findings& findings_;
  TaskRunner& runner_;
  double freedom_;  // of the pooled covariance
  Gaussians gaussians_;
  VectorXd repaired_variances_;
};

/// Solves for the classes that have weight. The others get copies of the first of those.
Solution solve_seen(const Statistics& statistics, const std::vector<std::size_t>& seen,
                    const Options& options, Findings& findings, TaskRunner& runner) {
  check_decision(options.kind, seen.size(), {});
  const auto number = [&](std::size_t k) { return seen[k]; };
  const Statistics selected = statistics.select(seen);
  Solver solver(selected.moments(), options, findings, runner);
  Gaussians fitted;
  try {
    fitted = solver.run();
  } catch (const Diagnosis& error) {
    fail(error.cause(), Message::of(error).renumbered(number));
  }
  std::vector<Warning> warnings = solver.warnings();
  for (Warning& warning : warnings) {
    warning = warning_of(warning.cause, Message::of(warning).renumbered(number));
  }

  std::vector<std::size_t> sources(statistics.classes());
  for (std::size_t k = 0; k < seen.size(); ++k) sources[seen[k]] = k;
  Gaussians all{estimate_means(statistics.moments(), options.kind)};
  Eigen::Map<MatrixXd>(all.parameters.means.data(), all.features(), all.classes()) =
      fitted.means()(Eigen::indexing::all, sources);
  all.take_covariances(fitted, sources);
  return {model_of(std::move(all), options.decision, runner), std::move(warnings)};
}

/// Whether each class will take in the pooled rows, and be quicker to score as a screened triangle.
bool scores_better_as_matrices(const Moments& moments, const Options& options) {
  const bool blends =
      options.kind == Kind::qda && (options.pooling > 0 || !is_regularized(options));
  return blends && 4 * moments.held_count() > moments.features &&
         moments.features <= most_screen_features &&
         matrices_fit(moments.features, moments.classes, moments.structure);
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): formed scatters hold no rows
Solution solve_with_findings(const Statistics& statistics, const Options& options,
                             Findings& findings, const Execution& execution) {
  check_options(options, statistics.classes());
  check_stream(options, statistics.classes(), statistics.scatter());
  check_moments(statistics.moments());
  if (scores_better_as_matrices(statistics.moments(), options)) {
    Statistics formed = statistics;
    formed.moments().form_scatters(execution);
    return solve_with_findings(formed, options, findings, execution);
  }
  TaskRunner runner(execution);
  std::vector<std::size_t> seen;
  for (std::size_t k = 0; k < statistics.classes(); ++k) {
    if (statistics.weights()[k] > 0) seen.push_back(k);
  }
  if (seen.size() < statistics.classes())
    return solve_seen(statistics, seen, options, findings, runner);
  Solver solver(statistics.moments(), options, findings, runner);
  return {model_of(solver.run(), options.decision, runner), solver.warnings()};
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

Solution solve(const Statistics& statistics, const Options& options, const Execution& execution) {
  detail::Findings findings;
  return detail::solve_with_findings(statistics, options, findings, execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
