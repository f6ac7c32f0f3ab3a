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

/// How scores become a class.
struct Decision {
  /// Unset means in proportion to the class weights.
  std::optional<std::vector<double>> priors = std::nullopt;
  /// Two classes only: class 1 is predicted where `Output::decision` is above this.
  std::optional<double> threshold = std::nullopt;
  /// Classes by classes: the cost of predicting the column's class for the row's. If set, the class
  /// of least expected cost is predicted.
  std::optional<std::vector<double>> costs = std::nullopt;
  /// In place of `priors`: equal over the classes that have weight.
  bool uniform_priors = false;
  /// Divides the scores, before the posteriors, the threshold and the costs.
  double temperature = 1;
  /// A row is `rejected` if the class chosen for it has a lower posterior than this.
  std::optional<double> min_posterior = std::nullopt;
  /// Likewise if its squared Mahalanobis distance to that class is above this.
  std::optional<double> max_distance = std::nullopt;
  /// What to call a rejected row, spelled as a `ModelFile`'s labels are. It may be one of them.
  std::optional<std::string> reject_label = std::nullopt;
  /// A row with NaN is scored by the marginal of its other cells, and not refused.
  bool marginalize = false;

  [[nodiscard]] bool rejects() const { return min_posterior || max_distance; }
};

/// docs/mathematics.md defines each option.
struct Options {
  Kind kind = Kind::lda;
  Decision decision = {};
  /// 0 for maximum likelihood, 1 for unbiased covariances.
  int ddof = 0;
  /// Share of the pooled covariance in each class's, for a quadratic kind.
  double pooling = 0;
  /// Share of the target in each full covariance: the scaled identity, unless `diagonal_target`.
  double shrinkage = 0;
  /// Shrink towards the diagonal by an amount that the statistics determine.
  bool auto_shrinkage = false;
  /// Fisher's discriminant uses the pooled covariance, not the sum of the two classes'.
  bool fisher_pooled = false;
  /// Where no maximum-likelihood model exists: regularise and warn, or throw `SingularError`.
  bool regularize = true;
  /// A row that is t rows old weighs 2^(-t / half_life).
  std::optional<double> half_life = std::nullopt;
  /// `shrinkage` moves a covariance towards its own diagonal, which is free of units.
  bool diagonal_target = false;
  /// For `half_life`, a row's age counts only the later rows of its own class.
  bool class_forgetting = false;
  /// `fit` leaves out the rows that lie far from their class. It needs all the rows at once.
  bool robust = false;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

// For the library's own use.
namespace discriminant::detail {

struct OptionTraits {
  /// What the Python package passes it as.
  const char* name = nullptr;
  /// Its constant for `discriminant_learner_set`, unless it has a function of its own.
  std::optional<discriminant_option> constant = std::nullopt;
  /// A bit for each `Kind` under which it may be other than its default.
  unsigned kinds = ~0U;
  bool is_share = false;
  /// What users know it as, if not by its name.
  const char* title = name;
  /// The tag of its section in a model file, or 0 if it is one of the fixed fields.
  unsigned section = 0;
  /// The default of a real number. Other types default to zero, or to no value.
  double usual = 0;

  template <class Value>
  [[nodiscard]] constexpr bool is_default(const Value& value) const {
    if constexpr (std::is_same_v<Value, double>) {
      return value == usual;
    } else {
      return value == Value{};
    }
  }
};

constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }

/// Calls `visit(traits, value)` for each option, in the order of the model file. This list is all
/// that the checks, the file, the C interface and the Python bindings know of an option.
template <class Values, class Visit>
constexpr void for_each_option(Values& options, const Visit& visit) {
  constexpr unsigned quadratic = bit(Kind::qda) | bit(Kind::naive_qda);
  constexpr unsigned shrinking = bit(Kind::lda) | bit(Kind::qda);
  visit({"priors"}, options.decision.priors);
  visit({"threshold", DISCRIMINANT_THRESHOLD}, options.decision.threshold);
  visit({"costs"}, options.decision.costs);
  visit({"ddof", DISCRIMINANT_DDOF}, options.ddof);
  visit({"pooling", DISCRIMINANT_POOLING, quadratic, true}, options.pooling);
  visit({"shrinkage", DISCRIMINANT_SHRINKAGE, shrinking, true}, options.shrinkage);
  visit({"auto_shrinkage", DISCRIMINANT_AUTO_SHRINKAGE, shrinking, false, "shrinkage"},
        options.auto_shrinkage);
  visit({"fisher_pooled", DISCRIMINANT_FISHER_POOLED}, options.fisher_pooled);
  visit({"regularize", DISCRIMINANT_REGULARIZE}, options.regularize);
  visit({"half_life", DISCRIMINANT_HALF_LIFE}, options.half_life);
  visit({"uniform_priors", DISCRIMINANT_UNIFORM_PRIORS, ~0U, false, "priors", 101},
        options.decision.uniform_priors);
  visit(
      {"diagonal_target", DISCRIMINANT_DIAGONAL_TARGET, shrinking, false, "shrinkage_target", 102},
      options.diagonal_target);
  visit({"temperature", DISCRIMINANT_TEMPERATURE, ~0U, false, "temperature", 103, 1},
        options.decision.temperature);
  visit({"class_forgetting", DISCRIMINANT_CLASS_FORGETTING, ~0U, false, "forgetting", 104},
        options.class_forgetting);
  visit({"min_posterior", {}, ~0U, false, "min_posterior", 105}, options.decision.min_posterior);
  visit({"max_distance", {}, ~0U, false, "max_distance", 106}, options.decision.max_distance);
  visit({"reject_label", {}, ~0U, false, "reject", 107}, options.decision.reject_label);
  visit({"marginalize", DISCRIMINANT_MARGINALIZE, ~0U, false, "missing", 108},
        options.decision.marginalize);
  visit({"robust", {}, ~bit(Kind::fisher), false, "robust", 109}, options.robust);
}

}  // namespace discriminant::detail
