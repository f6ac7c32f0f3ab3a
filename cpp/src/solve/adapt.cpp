// Adaptation to labelled rows, of statistics or of a model that has none.

#include "discriminant/adapt.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "score/scorer.hpp"
#include "solve/adaptation.hpp"
#include "solve/diagnostics.hpp"
#include "solve/estimate.hpp"
#include "statistics/forgetting.hpp"
#include "support/checks.hpp"
#include "support/two_sum.hpp"

namespace discriminant::detail {
namespace {

[[noreturn]] void refuse_single_row(const Argument& owner) {
  fail(Cause::label,
       "{} has only one new row, which has no covariance; add rows, or set `keep_covariance=1`",
       owner);
}

/// The weights of the old means, and of each of the old covariances.
struct Shares {
  KeptMeans means;
  std::vector<double> covariances;

  [[nodiscard]] bool keeps_covariances() const {
    return std::all_of(covariances.begin(), covariances.end(), [](double b) { return b == 1; });
  }
};

/// Checks the new rows, and chooses the shares that `keep` leaves open.
Shares shares_for(const Model& model, const Statistics& rows, Keep keep, TaskRunner& runner) {
  check_adaptation(model, rows.features(), keep);
  const Gaussians& old = gaussians_of(model);
  const Moments& fresh = rows.moments();
  require(rows.classes() == model.classes(), Cause::shape,
          "the new rows' statistics have {} classes, but must have {}", rows.classes(),
          model.classes());
  require(fresh.total_weight() > 0, Cause::shape,
          "there are no rows to adapt to; at least one is needed");
  for (std::size_t j = 0; j < model.features(); ++j) {
    require(fresh.epsilons[j] != Moments::unobserved || old.is_dropped(j), Cause::not_finite,
            "{} is missing in nearly all new rows, so it has no covariance; set "
            "`keep_covariance=1`, or take the model's marginal without it first",
            column_named(j));
  }
  for (std::size_t k = 0; k < model.classes(); ++k) {
    require(fresh.weights[k] == 0 || old.parameters.weights[k] > 0, Cause::label,
            "{} has no rows in the model, and so no mean to adapt; learn it first", class_named(k));
  }
  Shares shares{keep.means ? KeptMeans{*keep.means} : kept_means(old, fresh, runner),
                std::vector(old.whiteners.size(), 1.0)};
  if (keep.covariance == 1) return shares;
  require(fresh.structure.gives(old.structure()), Cause::option,
          "the new rows' statistics lack the scatter that the model's covariance needs");
  check_moments(fresh);
  const bool per_class = old.structure().per_class;
  for (std::size_t i = 0; i < shares.covariances.size(); ++i) {
    if (per_class && fresh.weights[i] == 0) continue;
    if (keep.covariance &&
        degrees_of_freedom_in(old, i, [&](std::size_t k) { return fresh.rows(k); }) < 0.5)
      refuse_single_row(per_class ? class_named(i) : Argument("each class"));
    shares.covariances[i] =
        keep.covariance ? *keep.covariance : kept_covariance(old, fresh, i, shares.means.keep);
  }
  return shares;
}

/// Moves a mean towards class k's new one, where there is one. It interpolates from the end with
/// the larger weight, so that `keep` of 0 or 1 is exact.
void blend_mean(double* mean, double* remainder, const Moments& fresh, std::size_t k,
                const KeptMeans& kept) {
  const double keep = kept.keep;
  for (std::size_t j = 0; j < fresh.features; ++j) {
    std::pair from(mean[j], remainder[j]);
    std::pair to(fresh.means[(k * fresh.stride) + j],
                 fresh.mean_remainders[(k * fresh.stride) + j]);
    if (std::isnan(to.first)) continue;
    if (keep < 0.5) std::swap(from, to);
    const double gap = (to.first - from.first) + (to.second - from.second);
    const double shift = kept.shift.size() > 0 ? kept.shift[index(j)] : 0;
    std::tie(mean[j], remainder[j]) =
        two_sum(from.first, from.second + (std::min(keep, 1 - keep) * gap) + shift);
  }
}

void scale_scatter(Moments& moments, std::size_t s, double factor) {
  if (moments.scatter_weight(s) == 0) return;
  moments.decay_factors[s] *= factor;
  moments.rescale_scatter(s, 1);
  if (factor == 0 && moments.is_low_rank()) moments.residuals[s] = ResidualMatrix(moments.features);
}

/// Makes the covariances of `result` the weighted averages of its own and those of `fresh`.
///
/// With the share b of an estimate on f degrees of freedom, and the rest on g, the average is as
/// accurate as one on 1 / (b^2 / f + (1 - b)^2 / g). The classes get that size, so that they are
/// regularised as it needs. Their weights keep their proportions, which are the default priors.
void blend_scatters(Statistics& result, Statistics fresh, const Gaussians& model, Shares shares,
                    const Options& options, const Execution& execution) {
  Moments& old = result.moments();
  const bool per_class = model.structure().per_class;
  const std::size_t seen = old.seen_classes();
  std::vector<double> sizes(old.classes);
  double all_rows = 0;
  double row_weight = 0;  // kept as it is, so that later rows count as they did before
  for (std::size_t k = 0; k < old.classes; ++k) {
    all_rows += sizes[k] = old.rows(k);
    if (sizes[k] > 0) row_weight = std::max(row_weight, old.weights[k] / sizes[k]);
  }
  double scale = HUGE_VAL;
  for (std::size_t i = 0; i < shares.covariances.size(); ++i) {
    if (per_class && old.weights[i] == 0) continue;
    const double f = degrees_of_freedom_in(model, i, [&](std::size_t k) { return old.rows(k); });
    const double g =
        degrees_of_freedom_in(model, i, [&](std::size_t k) { return fresh.moments().rows(k); });
    double& b = shares.covariances[i];
    if (f == 0 && b < 1) b = 0;
    const double blended =
        b == 1 ? f : (b == 0 ? g : f * g / ((b * b * g) + ((1 - b) * (1 - b) * f)));
    const double rows = blended + (per_class ? 1 : static_cast<double>(seen));
    scale = std::min(scale, per_class ? rows * row_weight / old.weights[i] : rows / all_rows);
    if (per_class) sizes[i] = rows;
  }
  std::vector<double> weights = old.weights;
  for (const double weight : weights) {
    // Under ddof=1, a class needs a weight above 1.
    if (options.ddof == 1 && weight > 0) scale = std::max(scale, std::min(1.0, 2 / weight));
  }
  for (std::size_t k = 0; k < old.classes; ++k) {
    weights[k] *= scale;
    if (!per_class && weights[k] > 0) sizes[k] = std::max(sizes[k] * scale, 1.0);
  }

  if (fresh.scatter() != result.scatter()) fresh = with_class_scatters(fresh);
  Moments& added = fresh.moments();
  const auto divisor = [&](double weight, double total, std::size_t classes) {
    const CovarianceWeights own = covariance_weights(options, weight, total, classes);
    return per_class ? own.class_divisor : own.pooled_divisor;
  };
  const double old_total = old.total_weight();
  const double added_total = added.total_weight();
  const std::size_t added_classes = added.seen_classes();
  for (std::size_t s = 0; s < old.scatter_count(); ++s) {
    const double b = shares.covariances[per_class ? s : 0];
    const double target = divisor(weights[s], scale * old_total, seen);
    const auto factor = [&](double share, double own) {
      return own > 0 ? share * target / own : 0;
    };
    scale_scatter(old, s, factor(b, divisor(old.weights[s], old_total, seen)));
    scale_scatter(added, s, factor(1 - b, divisor(added.weights[s], added_total, added_classes)));
  }
  // With equal means, merging adds the scatters and nothing else.
  added.means = old.means;
  added.mean_remainders = old.mean_remainders;
  result.merge(fresh, 0, execution);
  old.weights = std::move(weights);
  old.kish_sizes = std::move(sizes);
  old.release_negligible_rows();
  old.zero_decayed_columns();
}

/// Sets the covariances of `next` to keep * old + (1 - keep) * those of the new rows. Class i of
/// `fresh` is the model's class `seen[i]`.
void blend_covariances(Gaussians& next, const Gaussians& old, const Moments& fresh,
                       const std::vector<std::size_t>& seen, const Options& options,
                       const Shares& shares, TaskRunner& runner) {
  const Structure structure = old.structure();
  const double total_weight = fresh.total_weight();
  std::vector<Covariance> covariances;
  covariances.reserve(old.whiteners.size());
  for (std::size_t i = 0; i < old.whiteners.size(); ++i)
    covariances.emplace_back(old.covariance(i));
  next.shrinkages = old.shrinkages;
  next.degrees_of_freedom = std::min(
      old.degrees_of_freedom, fewest_degrees_of_freedom(fresh.kish_sizes, structure.per_class));
  const CovarianceRule rule(fresh, options);
  const Regularization& regularization = rule.regularization();
  const Covariance within = within_covariance(fresh, options);
  Covariance shared = within;
  const double shared_amount = rule.shrink(shared, regularization.pooled_shrinkage(), runner);
  for (std::size_t i = 0; i < structure.count(seen.size()); ++i) {
    const std::size_t s = structure.index_of(seen[i]);
    const double keep = shares.covariances[s];
    if (keep == 1) continue;
    Covariance own = structure.per_class ? Covariance() : shared;
    double amount = shared_amount;
    if (structure.per_class) {
      const CovarianceWeights weights =
          covariance_weights(options, fresh.weights[i], total_weight, fresh.classes);
      const double borrowed = regularization.borrowed_share(fresh.rows(i));
      own = class_covariance(fresh, i, weights, within, options);
      amount = rule.shrink(own, regularization.class_shrinkage(fresh.rows(i)), runner);
      own.blend(borrowed, shared);
      amount += borrowed * (shared_amount - amount);
    }
    if (!old.is_low_rank() || own.view().low_rank() == nullptr) {
      own.pack(runner);
      covariances[s].pack(runner);
    }
    covariances[s].blend(1 - keep, own);
    if (!next.shrinkages.empty())
      next.shrinkages[s] = (keep * next.shrinkages[s]) + ((1 - keep) * amount);
  }
  next.adopt(std::move(covariances), runner);
}

/// Factors the blended covariances and returns their warnings. Throws if one is singular.
std::vector<Warning> factor_blends(Gaussians& next, const Moments& fresh, TaskRunner& runner) {
  next.check();
  std::optional<std::size_t> singular = next.try_to_factor(runner);
  if (!singular) {
    Conditioning conditioning = conditioning_of(next, fresh.epsilons, runner);
    if (!conditioning.singular) return std::move(conditioning.warnings);
    singular = conditioning.singular;
  }
  fail(Cause::singular,
       "after adapting, {} is singular, as the new rows are too few or do not vary in every "
       "direction; raise `keep_covariance`, or add rows",
       covariance_named(next.parameters, *singular));
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Statistics adapt(const Statistics& statistics, const Model& model, const Statistics& rows,
                 const Options& options, Keep keep, const Execution& execution) {
  TaskRunner runner(execution);
  const Shares shares = shares_for(model, rows, keep, runner);
  const Gaussians& old = gaussians_of(model);
  const Moments& fresh = rows.moments();
  const Parameters means = estimate_means(fresh, model.kind());
  bool are_whole = true;
  for (std::size_t j = 0; are_whole && j < fresh.features; ++j)
    are_whole = !is_narrow(old, j) || has_whole_sums(means, j, true);
  Statistics result = copy_to_adapt(statistics, model, are_whole);
  if (keep.means == 0 && keep.covariance == 0 && rows.weights() == model.weights() &&
      rows.scatter() == statistics.scatter())
    return rows;
  Moments& moments = result.moments();
  for (std::size_t k = 0, i = 0; k < moments.classes; ++k, i += moments.stride) {
    if (fresh.weights[k] > 0)
      blend_mean(&moments.means[i], &moments.mean_remainders[i], fresh, k, shares.means);
  }
  if (!shares.keeps_covariances()) blend_scatters(result, rows, old, shares, options, execution);
  return result;
}

Solution adapt(const Model& model, const Statistics& rows, const Options& options, Keep keep,
               const Execution& execution) {
  TaskRunner runner(execution);
  const Shares shares = shares_for(model, rows, keep, runner);
  const Gaussians& old = gaussians_of(model);
  Gaussians next = old;
  std::vector<std::size_t> seen;
  const double a = shares.means.keep;
  for (std::size_t k = 0, i = 0; k < model.classes(); ++k, i += model.features()) {
    if (rows.weights()[k] == 0) continue;
    blend_mean(&next.parameters.means[i], &next.parameters.mean_remainders[i], rows.moments(), k,
               shares.means);
    // The noise in the two means is independent, so their offsets add like variances.
    Calibration& calibration = next.parameters.calibration;
    if (!calibration.offsets.empty()) {
      calibration.offsets[k] =
          (a * a * calibration.offsets[k]) +
          ((1 - a) * (1 - a) * calibration.one_row_offset / rows.moments().rows(k));
    }
    seen.push_back(k);
  }
  if (shares.keeps_covariances()) return {model_of(std::move(next), model.decision(), runner), {}};

  Options estimate = options;
  estimate.kind = old.parameters.kind;
  estimate.decision = {};
  estimate.class_forgetting = false;
  check_stream(estimate, model.classes(), rows.scatter());
  next.parameters.covariances.clear();
  next = {std::move(next.parameters)};
  blend_covariances(next, old, rows.select(seen).moments(), seen, estimate, shares, runner);
  std::vector<Warning> warnings = factor_blends(next, rows.moments(), runner);
  return {model_of(std::move(next), model.decision(), runner), std::move(warnings)};
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
