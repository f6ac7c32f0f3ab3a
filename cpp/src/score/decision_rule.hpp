#pragma once

// Checks a `Decision`, and turns it into the `Rule` that kernels/rule.hpp applies. Exported models
// implement the same `Rule` in their own languages.

#include <cstddef>
#include <vector>

#include "discriminant/options.hpp"
#include "kernels/kernels.hpp"

namespace discriminant::detail {

/// Throws `InputError` if this kind of model cannot have this many classes, or this decision.
void check_decision(Kind kind, std::size_t classes, const Decision& decision);

/// The number of classes that the listed priors or costs require, and at least 2.
std::size_t classes_implied(const Decision& decision);

/// The same decision after renumbering the classes, so that class k is the former class `order[k]`.
Decision reordered(Decision decision, const std::vector<std::size_t>& order);

/// A checked `Decision`, with its priors resolved for a model's classes.
class DecisionRule {
 public:
  DecisionRule(Decision decision, const Parameters& parameters);

  [[nodiscard]] const Decision& decision() const { return decision_; }
  [[nodiscard]] double temperature() const { return temperature_; }
  /// They sum to 1, and are 0 for a class without weight.
  [[nodiscard]] const std::vector<double>& priors() const { return priors_; }
  /// Zero for a model without a density.
  [[nodiscard]] const std::vector<double>& log_priors() const { return log_priors_; }
  /// Whether the priors are the classes' shares of the total weight, and so change with every new
  /// row.
  [[nodiscard]] bool follows_weights() const { return follows_weights_; }
  /// With two classes, the value of `Output::decision` at which the prediction changes. Not finite
  /// if it never does.
  [[nodiscard]] double cut() const;

  /// The rule for the log likelihoods `scale * value[k] + constants[k]`. It applies the temperature
  /// and the priors to `constants` in place. The result points into them and into this object.
  [[nodiscard]] Rule for_scores(double scale, std::vector<double>& constants) const {
    return for_scores(scale, constants, temperature_, log_priors_);
  }
  /// The same for a model that has changed since, and would now choose this temperature and have
  /// these log priors.
  [[nodiscard]] Rule for_scores(double scale, std::vector<double>& constants,
                                double automatic_temperature,
                                const std::vector<double>& log_priors) const;

 private:
  Decision decision_;
  double temperature_;
  bool follows_weights_;
  std::vector<double> priors_;
  std::vector<double> log_priors_;
  std::vector<double> regrets_;
};

/// Whether the rule amounts to the arg max of `scale * value[k] - class_offsets(rule)[k]`, which is
/// so unless it has costs or an infinite threshold.
bool is_ranking(const Rule& rule);
/// The largest constant minus each class's constant, with any threshold folded into class 1's.
std::vector<double> class_offsets(const Rule& rule);

}  // namespace discriminant::detail
