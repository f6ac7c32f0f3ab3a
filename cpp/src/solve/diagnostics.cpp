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
    if (pooled_degrees_of_freedom(moments) < needed) {
      message += format(": {} rows in {} classes are too few for {} features",
                        moments.total_weight(), moments.classes, kept);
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
  if (moments.weights[first] - 1 < needed) {
    message += format(": {} has {} row(s) and needs {} for {} features", class_named(first),
                      moments.weights[first], needed + 1, kept);
  } else if (!diagnostics.dependent_columns.empty()) {
    message += format(": in {}, {} is constant or determined by other columns", class_named(first),
                      columns(diagnostics.dependent_columns));
  }
  return message;
}

Message remedy(const Options& options) {
  const auto offer = [&](const char* option) {
    return takes_option(options.kind, option) ? format(", set {}", option) : Message();
  };
  return format("add rows{}{} or remove columns", offer("shrinkage"), offer("pooling"));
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

Message rows_of(double weight) {
  return weight == std::round(weight) ? format("{} rows", weight)
                                      : format("{} rows by weight", to_tenths(weight));
}

/// The warning for covariances that are nonsingular, but estimated from too few rows.
std::optional<Message> small_sample_note(const SolveDiagnostics& diagnostics,
                                         const Moments& moments, const Options& options) {
  constexpr std::size_t min_features = 10;
  const Structure structure = Structure::of(options.kind);
  const std::size_t kept = structure.coupled(moments.features - diagnostics.dropped.size());
  if (kept < min_features || is_regularized(options)) return std::nullopt;
  // Without forgetting, weights that leave no degrees of freedom at all must be proportions and not
  // counts, so they say nothing about the sample size.
  const auto p = static_cast<double>(kept);
  const auto is_too_few = [&](double degrees_of_freedom) {
    return degrees_of_freedom < 2 * p && (degrees_of_freedom > 0 || options.half_life);
  };
  const auto note = [&](const Message& rows, double degrees_of_freedom) {
    return format(
        "{}: {} degrees of freedom for {} features. With fewer than two for each, the covariance "
        "is mostly noise and the model is apt to predict badly; {}, or {}.",
        rows, to_tenths(std::max(degrees_of_freedom, 0.0)), kept,
        takes_option(options.kind, "shrinkage") ? format("set `shrinkage=\"auto\"`")
                                                : format("use `LDA(shrinkage=\"auto\")`"),
        options.half_life ? format("lengthen `half_life`") : format("add rows"));
  };
  if (!structure.per_class) {
    const double degrees_of_freedom = pooled_degrees_of_freedom(moments);
    if (!is_too_few(degrees_of_freedom)) return std::nullopt;
    return note(
        format("There are only {} in {} classes", rows_of(moments.total_weight()), moments.classes),
        degrees_of_freedom);
  }
  std::vector<std::size_t> small_classes;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (is_too_few(moments.weights[k] - 1)) small_classes.push_back(k);
  }
  if (small_classes.empty()) return std::nullopt;
  const std::size_t smallest =
      *std::min_element(small_classes.begin(), small_classes.end(),
                        [&](auto a, auto b) { return moments.weights[a] < moments.weights[b]; });
  const double rows = moments.weights[smallest];
  return note(small_classes.size() == 1
                  ? format("There are only {} in {}", rows_of(rows), class_named(smallest))
                  : format("There are few rows in {}, and only {} in {}", classes(small_classes),
                           rows_of(rows), class_named(smallest)),
              rows - 1);
}

std::vector<Warning> condition_warnings(const SolveDiagnostics& diagnostics) {
  if (diagnostics.condition <= condition_limit) return {};
  return {warning_of(Warning::Cause::ill_conditioned, condition_note(diagnostics))};
}

}  // namespace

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
