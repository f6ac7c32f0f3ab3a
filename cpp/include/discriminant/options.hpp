#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/discriminant.h"
#include "discriminant/parameters.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// The most classes that costs or rejection can apply to.
inline constexpr std::size_t max_cost_classes = 4096;
/// What is predicted for a rejected row, in place of a class index.
inline constexpr std::int32_t rejected = DISCRIMINANT_REJECTED;
inline constexpr double min_temperature = 1e-12;
inline constexpr double max_temperature = 1e12;

/// The decision rule: how the classes' scores become a prediction.
struct Decision {
  /// Unset means in proportion to the class weights.
  std::optional<std::vector<double>> priors = std::nullopt;
  /// Two classes only: class 1 is predicted where `Output::decision` is above this.
  std::optional<double> threshold = std::nullopt;
  /// Row-major, classes by classes: entry (k, j) is the cost of predicting class j when the truth
  /// is k. If set, the class of least expected cost is predicted.
  std::optional<std::vector<double>> costs = std::nullopt;
  /// Instead of `priors`: equal priors for all the classes of positive weight.
  bool uniform_priors = false;
  /// Temperature scaling: the log likelihoods are divided by this before the priors, the threshold
  /// and the costs are applied. Unset means `Calibration::temperature`, which the fit chose.
  std::optional<double> temperature = std::nullopt;
  /// A row is `rejected` if the class chosen for it has a lower posterior than this.
  std::optional<double> min_posterior = std::nullopt;
  /// Likewise if its squared Mahalanobis distance to that class is above this.
  std::optional<double> max_distance = std::nullopt;
  /// The label of a rejected row, in the form of `ModelFile::labels`. It may equal a class's label.
  std::optional<std::string> reject_label = std::nullopt;
  /// Score a row with NaN by the marginal distribution of its observed features, instead of
  /// refusing it. `fit` then learns from such rows by EM.
  bool marginalize = false;
  /// The temperature divides the log priors too. That is how the models stored by release 0.2.0
  /// score, and only loading one sets it.
  bool tempers_priors = false;
  /// The share of held-out rows that `max_distance` was chosen to reject. Set it, and let
  /// `with_distance_for_rate` find that distance.
  std::optional<double> reject_rate = std::nullopt;

  [[nodiscard]] bool rejects() const { return min_posterior || max_distance; }
};

/// The options of a fit. docs/mathematics.md defines each of them.
struct Options {
  Kind kind = Kind::lda;
  Decision decision = {};
  /// 0 for maximum likelihood, 1 for unbiased covariances.
  int ddof = 0;
  /// For a quadratic kind, the weight from 0 to 1 of the pooled covariance in each class's.
  double pooling = 0;
  /// The weight from 0 to 1 of the shrinkage target in each full covariance; 0 gives the textbook
  /// estimate. Unset means to regularise as far as the rows are few, and not at all if they are
  /// ample.
  std::optional<double> shrinkage = std::nullopt;
  /// In place of `shrinkage`: shrink by an estimated amount, even if the rows are ample.
  bool auto_shrinkage = false;
  /// Fisher's discriminant uses the pooled covariance, not the sum of the two classes'.
  bool fisher_pooled = false;
  /// If a covariance is singular: true regularises it and warns, and false throws `SingularError`.
  /// False also turns off the regularisation for few rows.
  bool regularize = true;
  /// Exponential forgetting: a row that is t rows old has its weight multiplied by 2^(-t /
  /// half_life). Each absence of the row's class adds at most `half_life` to t.
  std::optional<double> half_life = std::nullopt;
  /// Shrinkage moves a covariance towards its own diagonal, so the units of the features do not
  /// matter. If false, it moves towards a multiple of the identity.
  bool diagonal_target = true;
  /// For `half_life`, a row's age counts only the later rows of its own class.
  bool class_forgetting = false;
  /// `fit` detects outliers by their robust distance from their class, and leaves them out. It
  /// needs all the rows at once.
  bool robust = false;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

// For the library's own use.
namespace discriminant::detail {

struct OptionTraits {
  /// The key under which the Python package passes the option.
  const char* name = nullptr;
  /// Its constant for `discriminant_learner_set`. Unset if that function cannot set it.
  std::optional<discriminant_option> constant = std::nullopt;
  /// A bit for each `Kind` that accepts a value other than the default.
  unsigned kinds = ~0U;
  /// Whether the value must be from 0 to 1.
  bool is_share = false;
  /// The name that messages use for it, which is the Python parameter's.
  const char* title = name;
  /// The tag of its section in a model file, or 0 if it is one of the fixed fields.
  unsigned section = 0;
  /// The default value if the option is a flag. Other types default to zero, or to no value.
  bool usual = false;

  template <class Value>
  [[nodiscard]] constexpr bool is_default(const Value& value) const {
    if constexpr (std::is_same_v<Value, bool>) {
      return value == usual;
    } else {
      return value == Value{};
    }
  }
};

constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }

/// Calls `visit(traits, value)` for each option, in the order of the model file. Option checks, the
/// model file, the C interface and the Python bindings all take their options from this one list.
template <class Values, class Visit>
constexpr void for_each_option(Values& options, const Visit& visit) {
  constexpr unsigned quadratic = bit(Kind::qda) | bit(Kind::naive_qda);
  constexpr unsigned full = bit(Kind::fisher) | bit(Kind::lda) | bit(Kind::qda);
  visit({"priors"}, options.decision.priors);
  visit({"threshold", DISCRIMINANT_THRESHOLD}, options.decision.threshold);
  visit({"costs"}, options.decision.costs);
  visit({"ddof", DISCRIMINANT_DDOF}, options.ddof);
  visit({"pooling", DISCRIMINANT_POOLING, quadratic, true}, options.pooling);
  visit({"shrinkage", DISCRIMINANT_SHRINKAGE, ~0U, true}, options.shrinkage);
  visit({"auto_shrinkage", DISCRIMINANT_AUTO_SHRINKAGE, full, false, "shrinkage"},
        options.auto_shrinkage);
  visit({"fisher_pooled", DISCRIMINANT_FISHER_POOLED}, options.fisher_pooled);
  visit({"regularize", DISCRIMINANT_REGULARIZE}, options.regularize);
  visit({"half_life", DISCRIMINANT_HALF_LIFE}, options.half_life);
  visit({"uniform_priors", DISCRIMINANT_UNIFORM_PRIORS, ~0U, false, "priors", 101},
        options.decision.uniform_priors);
  visit(
      {"diagonal_target", DISCRIMINANT_DIAGONAL_TARGET, full, false, "shrinkage_target", 102, true},
      options.diagonal_target);
  visit({"temperature", DISCRIMINANT_TEMPERATURE, ~0U, false, "temperature", 103},
        options.decision.temperature);
  visit({"class_forgetting", DISCRIMINANT_CLASS_FORGETTING, ~0U, false, "forgetting", 104},
        options.class_forgetting);
  visit({"min_posterior", {}, ~0U, false, "min_posterior", 105}, options.decision.min_posterior);
  visit({"max_distance", {}, ~0U, false, "max_distance", 106}, options.decision.max_distance);
  visit({"reject_label", {}, ~0U, false, "reject", 107}, options.decision.reject_label);
  visit({"marginalize", DISCRIMINANT_MARGINALIZE, ~0U, false, "missing", 108},
        options.decision.marginalize);
  visit({"robust", {}, ~bit(Kind::fisher), false, "robust", 109}, options.robust);
  visit({"tempers_priors", {}, ~0U, false, "tempers_priors", 110}, options.decision.tempers_priors);
  visit({"reject_rate", {}, ~0U, false, "rate", 111}, options.decision.reject_rate);
}

}  // namespace discriminant::detail
