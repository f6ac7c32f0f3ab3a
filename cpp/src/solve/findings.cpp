#include "solve/findings.hpp"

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

Message cause(const Findings& findings, const Moments& moments, const Options& options) {
  const std::size_t kept = moments.features - findings.dropped.size();
  const auto needed = static_cast<double>(Structure::of(options.kind).coupled(kept));
  if (findings.within_is_singular) {
    Message message = format("the within-class covariance is singular");
    if (pooled_freedom(moments) < needed) {
      message += format(": {} rows in {} classes are too few for {} features",
                        moments.total_weight(), moments.classes, kept);
    } else if (!findings.separating.empty()) {
      message += format(
          ": the classes differ in {}, which within each class is constant or determined by other "
          "columns",
          columns(findings.separating));
    }
    return message;
  }
  const std::size_t first = findings.singular_classes.front();
  Message message = format("the covariance is singular in {}", classes(findings.singular_classes));
  if (moments.weights[first] - 1 < needed) {
    message += format(": {} has {} row(s) and needs {} for {} features", class_named(first),
                      moments.weights[first], needed + 1, kept);
  } else if (!findings.culprits.empty()) {
    message += format(": in {}, {} is constant or determined by other columns", class_named(first),
                      columns(findings.culprits));
  }
  return message;
}

Message remedy(const Options& options) {
  const auto offer = [&](const char* option) {
    return takes_option(options.kind, option) ? format(", set {}", option) : Message();
  };
  return format("add rows{}{} or remove columns", offer("shrinkage"), offer("pooling"));
}

Message repairs(const Findings& findings) {
  Message done;
  const auto add = [&](const Message& step) {
    done += format(done.text.empty() ? "{}" : "; {}", step);
  };
  if (!findings.flat.empty()) add(format("gave {} a small variance", columns(findings.flat)));
  if (findings.shrinkage > 0)
    add(format("shrank the covariance towards its diagonal by {}", findings.shrinkage));
  if (!findings.blended_classes.empty()) {
    add(format("blended the pooled covariance into {}", classes(findings.blended_classes)));
  }
  return done;
}

/// One for each reason why columns were dropped.
std::vector<Warning> dropped_warnings(const Findings& findings, const Moments& moments) {
  std::vector<std::size_t> unobserved;
  std::vector<std::size_t> collinear;
  bool coarse = false;
  for (const std::size_t j : findings.dropped) {
    const double epsilon = moments.epsilons[j];
    (epsilon == Moments::unobserved ? unobserved : collinear).push_back(j);
    coarse = coarse || (epsilon > std::numeric_limits<double>::epsilon() &&
                        epsilon != Moments::unobserved && moments.extents[j] > 0);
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

Message condition_note(const Findings& findings) {
  return format(
      "The correlation matrix {} has a condition number near 1e{}, so posteriors may be off by "
      "more than 1e-6; remove nearly collinear columns or extreme rows.",
      findings.worst_class ? format("of {}", class_named(*findings.worst_class))
                           : format("within classes"),
      std::lround(std::log10(findings.condition)));
}

double to_tenths(double value) { return std::round(10 * value) / 10; }

Message rows_of(double weight) {
  return weight == std::round(weight) ? format("{} rows", weight)
                                      : format("{} rows by weight", to_tenths(weight));
}

/// For covariances that are regular as estimated.
std::optional<Message> small_sample_note(const Findings& findings, const Moments& moments,
                                         const Options& options) {
  constexpr std::size_t least_features = 10;
  const Structure structure = Structure::of(options.kind);
  const std::size_t kept = structure.coupled(moments.features - findings.dropped.size());
  if (kept < least_features || is_regularized(options)) return std::nullopt;
  // Weights that leave no freedom at all are shares and not counts, unless they have faded.
  const auto p = static_cast<double>(kept);
  const auto is_scant = [&](double freedom) {
    return freedom < 2 * p && (freedom > 0 || options.half_life);
  };
  const auto note = [&](const Message& rows, double freedom) {
    return format(
        "{}: {} degrees of freedom for {} features. With fewer than two for each, the covariance "
        "is mostly noise and the model is apt to predict badly; {}, or {}.",
        rows, to_tenths(std::max(freedom, 0.0)), kept,
        takes_option(options.kind, "shrinkage") ? format("set `shrinkage=\"auto\"`")
                                                : format("use `LDA(shrinkage=\"auto\")`"),
        options.half_life ? format("lengthen `half_life`") : format("add rows"));
  };
  if (!structure.per_class) {
    const double freedom = pooled_freedom(moments);
    if (!is_scant(freedom)) return std::nullopt;
    return note(
        format("There are only {} in {} classes", rows_of(moments.total_weight()), moments.classes),
        freedom);
  }
  std::vector<std::size_t> scant;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (is_scant(moments.weights[k] - 1)) scant.push_back(k);
  }
  if (scant.empty()) return std::nullopt;
  const std::size_t least = *std::min_element(scant.begin(), scant.end(), [&](auto a, auto b) {
    return moments.weights[a] < moments.weights[b];
  });
  const double rows = moments.weights[least];
  return note(scant.size() == 1
                  ? format("There are only {} in {}", rows_of(rows), class_named(least))
                  : format("There are few rows in {}, and only {} in {}", classes(scant),
                           rows_of(rows), class_named(least)),
              rows - 1);
}

std::vector<Warning> condition_warnings(const Findings& findings) {
  if (findings.condition <= condition_limit) return {};
  return {warning_of(Warning::Cause::ill_conditioned, condition_note(findings))};
}

}  // namespace

Conditioning conditioning_of(const Gaussians& gaussians, const std::vector<double>& input_epsilons,
                             TaskRunner& runner) {
  const bool per_class = gaussians.structure().per_class;
  Findings findings;
  for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
    const CovarianceView covariance = gaussians.covariance(i);
    const Whitener& whitener = gaussians.whiteners[i];
    const VectorXd mean_sizes = gaussians.means().col(index(i)).cwiseAbs();
    if (!clears_noise(whitener, noise_levels(covariance, mean_sizes, input_epsilons)))
      return {i, {}};
    const double condition = condition_number(covariance, whitener, condition_limit, runner);
    if (condition <= findings.condition) continue;
    findings.condition = condition;
    if (per_class) findings.worst_class = i;
  }
  return {std::nullopt, condition_warnings(findings)};
}

void refuse(const Findings& findings, const Moments& moments, const Options& options) {
  fail(Cause::singular, "{}; use `on_singular=\"regularize\"`, {}",
       cause(findings, moments, options), remedy(options));
}

std::vector<Warning> warnings_for(const Findings& findings, const Moments& moments,
                                  const Options& options) {
  std::vector<Warning> warnings = dropped_warnings(findings, moments);
  for (Warning& warning : condition_warnings(findings)) warnings.push_back(std::move(warning));
  if (!findings.within_is_singular && findings.singular_classes.empty()) {
    if (const auto note = small_sample_note(findings, moments, options)) {
      warnings.push_back(warning_of(Warning::Cause::small_sample, *note));
    }
    return warnings;
  }

  Message message =
      format("No maximum-likelihood model exists, as {}. Regularised it: {}. To avoid this, {}.",
             cause(findings, moments, options), repairs(findings), remedy(options));
  for (const Warning& warning : warnings) message += format(" {}", Message::of(warning));
  return {warning_of(Warning::Cause::singular_covariance, message)};
}

}  // namespace discriminant::detail
