#include "discriminant/adapt.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "score/scorer.hpp"
#include "solve/diagnostics.hpp"
#include "solve/estimate.hpp"
#include "support/checks.hpp"
#include "support/two_sum.hpp"

namespace discriminant::detail {
namespace {

[[noreturn]] void refuse_single_row(const Argument& owner) {
  fail(Cause::label,
       "{} has only one new row, which has no covariance; add rows, or set `keep_covariance=1`",
       owner);
}

void check_adaptation(const Model& model, const Statistics& rows, std::size_t classes, Keep keep) {
  if (!gaussians_of(model).has_density()) refuse_fisher("adaptation");
  gaussians_of(model).require_distributions("adaptation");
  check_share("keep_means", keep.means);
  check_share("keep_covariance", keep.covariance);
  check_width(rows.features(), model.features());
  require(rows.classes() == classes, Cause::shape,
          "the new rows' statistics have {} classes, but must have {}", rows.classes(), classes);
  require(rows.moments().total_weight() > 0, Cause::shape,
          "there are no new rows; at least one is needed");
  for (std::size_t j = 0; j < model.features(); ++j) {
    require(rows.moments().epsilons[j] != Moments::unobserved || gaussians_of(model).is_dropped(j),
            Cause::not_finite,
            "{} is missing in nearly all new rows; add rows that have it, or take the model's "
            "marginal without it first",
            column_named(j));
  }
}

/// Sets entry i of the means to `large + small`, and its remainder to the rounding error of that
/// sum.
void set_mean(Parameters& parameters, std::size_t i, double large, double small) {
  std::tie(parameters.means[i], parameters.mean_remainders[i]) = two_sum(large, small);
}

/// Sets class k's mean to keep * old + (1 - keep) * new. It interpolates from the end with the
/// larger weight, so that `keep` of 0 or 1 is exact.
void blend_mean(Parameters& parameters, const Moments& fresh, std::size_t k, double keep) {
  for (std::size_t j = 0; j < fresh.features; ++j) {
    const std::size_t i = (k * fresh.features) + j;
    std::pair from(parameters.means[i], parameters.mean_remainders[i]);
    std::pair to(fresh.means[(k * fresh.stride) + j],
                 fresh.mean_remainders[(k * fresh.stride) + j]);
    if (keep < 0.5) std::swap(from, to);
    const double gap = (to.first - from.first) + (to.second - from.second);
    set_mean(parameters, i, from.first, from.second + (std::min(keep, 1 - keep) * gap));
  }
}

/// Sets the covariances of `next` to keep * old + (1 - keep) * those of the new rows. Class i of
/// `fresh` is the model's class `seen[i]`.
void blend_covariances(Gaussians& next, const Gaussians& old, const Moments& fresh,
                       const std::vector<std::size_t>& seen, const Options& options, double keep,
                       TaskRunner& runner) {
  const Structure structure = old.structure();
  const double total_weight = fresh.total_weight();
  if (!SampleSize(fresh, options).has_replicates())
    refuse_single_row(seen.size() == 1 ? class_named(seen[0]) : Argument("each class"));
  check_moments(fresh);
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
    Covariance own = structure.per_class ? Covariance() : shared;
    double amount = shared_amount;
    if (structure.per_class) {
      const CovarianceWeights weights =
          covariance_weights(options, fresh.weights[i], total_weight, fresh.classes);
      const double borrowed = regularization.borrowed_share(fresh.rows(i));
      if (fresh.rows(i) <= 1 && weights.pooling == 0 && borrowed == 0)
        refuse_single_row(class_named(seen[i]));
      own = class_covariance(fresh, i, weights, within, options);
      amount = rule.shrink(own, regularization.class_shrinkage(fresh.rows(i)), runner);
      own.blend(borrowed, shared);
      amount += borrowed * (shared_amount - amount);
    }
    const std::size_t s = structure.index_of(seen[i]);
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

Solution adapt(const Model& model, const Statistics& rows, const Options& options, Keep keep,
               const Execution& execution) {
  check_adaptation(model, rows, model.classes(), keep);
  const Gaussians& old = gaussians_of(model);
  Gaussians next = old;
  std::vector<std::size_t> seen;
  for (std::size_t k = 0; k < model.classes(); ++k) {
    if (rows.weights()[k] == 0) continue;
    require(old.parameters.weights[k] > 0, Cause::label,
            "{} has no rows in the model, and so no mean to adapt; learn it first", class_named(k));
    blend_mean(next.parameters, rows.moments(), k, keep.means);
    // The noise in the two means is independent, so their offsets add like variances.
    Calibration& calibration = next.parameters.calibration;
    if (!calibration.offsets.empty()) {
      calibration.offsets[k] = (keep.means * keep.means * calibration.offsets[k]) +
                               ((1 - keep.means) * (1 - keep.means) * calibration.one_row_offset /
                                rows.moments().rows(k));
    }
    seen.push_back(k);
  }
  TaskRunner runner(execution);
  if (keep.covariance == 1) return {model_of(std::move(next), model.decision(), runner), {}};

  Options estimate = options;
  estimate.kind = old.parameters.kind;
  estimate.decision = {};
  estimate.class_forgetting = false;
  check_stream(estimate, model.classes(), rows.scatter());
  next.parameters.covariances.clear();
  next = {std::move(next.parameters)};
  blend_covariances(next, old, rows.select(seen).moments(), seen, estimate, keep.covariance,
                    runner);
  std::vector<Warning> warnings = factor_blends(next, rows.moments(), runner);
  return {model_of(std::move(next), model.decision(), runner), std::move(warnings)};
}

Model recentre(const Model& model, const Statistics& rows, double keep_means,
               const Execution& execution) {
  check_adaptation(model, rows, 1, {keep_means});
  Gaussians next = gaussians_of(model);
  Parameters& parameters = next.parameters;
  const Moments& fresh = rows.moments();
  const std::size_t d = parameters.features;
  for (std::size_t j = 0; j < d; ++j) {
    double gap = fresh.mean_remainders[j];
    for (std::size_t k = 0; k < model.classes(); ++k) {
      const std::size_t i = (k * d) + j;
      gap += model.priors()[k] *
             ((fresh.means[j] - parameters.means[i]) - parameters.mean_remainders[i]);
    }
    for (std::size_t i = j; i < parameters.means.size(); i += d) {
      set_mean(parameters, i, parameters.means[i],
               parameters.mean_remainders[i] + ((1 - keep_means) * gap));
    }
  }
  TaskRunner runner(execution);
  return model_of(std::move(next), model.decision(), runner);
}

Model recentre(const Model& model, const Table& rows, double keep_means,
               const Execution& execution) {
  check_width(rows.columns, model.features());
  const auto one_class = [](std::size_t /*first*/, std::size_t count, std::int32_t* out) {
    std::fill_n(out, count, 0);
  };
  return recentre(model, Statistics({rows, one_class}, 1, Scatter::diagonal, execution), keep_means,
                  execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
