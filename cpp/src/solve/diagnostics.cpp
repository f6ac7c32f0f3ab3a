#include "solve/diagnostics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "gaussian/rank.hpp"
#include "solve/estimate.hpp"
#include "solve/options.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

Message columns(const std::vector<std::size_t>& indices) {
  return list_of(Subject::column, indices);
}
Message classes(const std::vector<std::size_t>& indices) {
  return list_of(Subject::class_index, indices);
}

Message cause(const SolveDiagnostics& diagnostics, const Moments& moments, const Options& options) {
  const std::size_t kept = moments.features - diagnostics.dropped.size();
  const auto needed = static_cast<double>(Structure::of(options.kind).coupled(kept));
  if (diagnostics.within_is_singular) {
    Message message = format("the within-class covariance is singular");
    const SampleSize sample(moments, options);
    if (sample.degrees_of_freedom() < needed && !adapts_to_rows(options) &&
        !always_shrinks(options)) {
      message += format(": {} rows in {} classes are too few for {} features", sample.rows,
                        moments.classes, kept);
    } else if (!diagnostics.separating.empty()) {
      message += format(
          ": the classes differ in {}, which within each class is constant or determined by other "
          "columns",
          columns(diagnostics.separating));
    }
    return message;
  }
  const std::size_t first = diagnostics.singular_classes.front();
  Message message =
      format("the covariance is singular in {}", classes(diagnostics.singular_classes));
  if (moments.rows(first) - 1 < needed) {
    message += format(": {} has {} row(s) and needs {} for {} features", class_named(first),
                      moments.rows(first), needed + 1, kept);
  } else if (!diagnostics.dependent_columns.empty()) {
    message += format(": in {}, {} is constant or determined by other columns", class_named(first),
                      columns(diagnostics.dependent_columns));
  }
  return message;
}

/// Names only the options that are not already in force.
Message remedy(const Options& options) {
  Message message = format("add rows");
  if (options.shrinkage == 0 && !options.auto_shrinkage) {
    message += format(", leave `shrinkage` unset");
  } else if (!always_shrinks(options) && !is_diagonal(options.kind)) {
    message += format(", set shrinkage");
  }
  if (is_quadratic(options.kind) && options.pooling == 0) message += format(", set pooling");
  return format("{} or remove columns", message);
}

Message repairs(const SolveDiagnostics& diagnostics) {
  Message done;
  const auto add = [&](const Message& step) {
    done += format(done.text.empty() ? "{}" : "; {}", step);
  };
  if (!diagnostics.constant_separators.empty())
    add(format("gave {} a small variance", columns(diagnostics.constant_separators)));
  if (diagnostics.shrinkage > 0)
    add(format("shrank the covariance towards its diagonal by {}", diagnostics.shrinkage));
  if (!diagnostics.blended_classes.empty()) {
    add(format("blended the pooled covariance into {}", classes(diagnostics.blended_classes)));
  }
  return done;
}

/// One warning for each reason why columns were dropped.
std::vector<Warning> dropped_warnings(const SolveDiagnostics& diagnostics, const Moments& moments) {
  std::vector<std::size_t> unobserved;
  std::vector<std::size_t> collinear;
  bool coarse = false;
  for (const std::size_t j : diagnostics.dropped) {
    const double epsilon = moments.epsilons[j];
    (epsilon == Moments::unobserved ? unobserved : collinear).push_back(j);
    coarse = coarse || (epsilon > std::numeric_limits<double>::epsilon() &&
                        epsilon != Moments::unobserved && moments.max_residuals[j] > 0);
  }
  std::vector<Warning> warnings;
  if (!collinear.empty()) {
    Message message = format(
        "Dropped {} for all classes: constant or determined by other columns, to within rounding.",
        columns(collinear));
    if (coarse)
      message +=
          format(" If the variation is real, its type is too coarse for its offset: pass float64.");
    warnings.push_back(warning_of(Warning::Cause::collinearity, message));
  }
  if (!unobserved.empty()) {
    warnings.push_back(warning_of(Warning::Cause::small_sample,
                                  "Dropped {} for all classes: missing in so many rows that it "
                                  "cannot be estimated.",
                                  columns(unobserved)));
  }
  return warnings;
}

Message condition_note(const SolveDiagnostics& diagnostics) {
  return format(
      "The correlation matrix {} has a condition number near 1e{}, so posteriors may be off by "
      "more than 1e-6; remove nearly collinear columns or extreme rows.",
      diagnostics.worst_class ? format("of {}", class_named(*diagnostics.worst_class))
                              : format("within classes"),
      std::lround(std::log10(diagnostics.condition)));
}

double to_tenths(double value) { return std::round(10 * value) / 10; }

/// The fewest degrees of freedom of any of the model's covariances.
double fewest_of(const SampleSize& sample, const Options& options) {
  return is_quadratic(options.kind) ? sample.smallest_class - 1 : sample.degrees_of_freedom();
}

/// The warning for a textbook covariance that is nonsingular, but estimated from too few rows.
std::optional<Message> small_sample_note(const SolveDiagnostics& diagnostics,
                                         const Moments& moments, const Options& options) {
  const Structure structure = Structure::of(options.kind);
  const std::size_t kept = moments.features - diagnostics.dropped.size();
  const SampleSize sample(moments, options);
  if (!is_too_small_for_textbook(sample, options, kept)) return std::nullopt;
  std::size_t smallest = 0;
  while (moments.rows(smallest) > sample.smallest_class) ++smallest;
  return format(
      "There are only {} rows in {}: {} degrees of freedom for {} features. With fewer than two "
      "for "
      "each, the textbook covariance is mostly noise and the model is apt to predict badly; leave "
      "{} unset, or {}.",
      to_tenths(structure.per_class ? sample.smallest_class : sample.rows),
      structure.per_class ? format("{}", class_named(smallest))
                          : format("{} classes", moments.classes),
      to_tenths(fewest_of(sample, options)), kept,
      options.shrinkage ? format("`shrinkage`") : format("`on_singular`"),
      options.half_life ? format("lengthen `half_life`") : format("add rows"));
}

std::vector<Warning> condition_warnings(const SolveDiagnostics& diagnostics) {
  if (diagnostics.condition <= condition_limit) return {};
  return {warning_of(Warning::Cause::ill_conditioned, condition_note(diagnostics))};
}

}  // namespace

bool is_too_small_for_textbook(const SampleSize& sample, const Options& options,
                               std::size_t columns) {
  constexpr std::size_t min_features = 10;
  return columns >= min_features && !is_diagonal(options.kind) && !is_regularized(options) &&
         !adapts_to_rows(options) && fewest_of(sample, options) < 2 * static_cast<double>(columns);
}

Conditioning conditioning_of(const Gaussians& gaussians, const std::vector<double>& input_epsilons,
                             TaskRunner& runner) {
  const bool per_class = gaussians.structure().per_class;
  SolveDiagnostics diagnostics;
  for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
    const CovarianceView covariance = gaussians.covariance(i);
    const Whitener& whitener = gaussians.whiteners[i];
    const VectorXd mean_sizes = gaussians.means().col(index(i)).cwiseAbs();
    if (!exceeds_noise(whitener, noise_levels(covariance, mean_sizes, input_epsilons)))
      return {i, {}};
    const double condition = condition_number(covariance, whitener, condition_limit, runner);
    if (condition <= diagnostics.condition) continue;
    diagnostics.condition = condition;
    if (per_class) diagnostics.worst_class = i;
  }
  return {std::nullopt, condition_warnings(diagnostics)};
}

void refuse(const SolveDiagnostics& diagnostics, const Moments& moments, const Options& options) {
  fail(Cause::singular, "{}; use `on_singular=\"regularize\"`, {}",
       cause(diagnostics, moments, options), remedy(options));
}

std::vector<Warning> warnings_for(const SolveDiagnostics& diagnostics, const Moments& moments,
                                  const Options& options) {
  std::vector<Warning> warnings = dropped_warnings(diagnostics, moments);
  for (Warning& warning : condition_warnings(diagnostics)) warnings.push_back(std::move(warning));
  if (!diagnostics.within_is_singular && diagnostics.singular_classes.empty()) {
    if (const auto note = small_sample_note(diagnostics, moments, options)) {
      warnings.push_back(warning_of(Warning::Cause::small_sample, *note));
    }
    return warnings;
  }

  Message message =
      format("No maximum-likelihood model exists, as {}. Regularised it: {}. To avoid this, {}.",
             cause(diagnostics, moments, options), repairs(diagnostics), remedy(options));
  for (const Warning& warning : warnings) message += format(" {}", Message::of(warning));
  return {warning_of(Warning::Cause::singular_covariance, message)};
}

}  // namespace discriminant::detail
