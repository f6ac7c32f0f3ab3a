#pragma once

// What a `Decision` means. kernels/rule.hpp applies the `Rule` that is made here, and the exports
// spell the same `Rule` in their languages.

#include <cstddef>
#include <vector>

#include "discriminant/options.hpp"
#include "kernels/kernels.hpp"

namespace discriminant::detail {

/// Throws `InputError` if this kind of model cannot have this many classes, or this decision.
void check_decision(Kind kind, std::size_t classes, const Decision& decision);

/// The fewest classes that a stream must come to have for this decision.
std::size_t classes_implied(const Decision& decision);

/// The same decision, in which class k is the former class `order[k]`.
Decision reordered(Decision decision, const std::vector<std::size_t>& order);

/// A checked decision, applied to some distributions.
class DecisionRule {
 public:
  DecisionRule(Decision decision, const Parameters& parameters);

  [[nodiscard]] const Decision& decision() const { return decision_; }
  [[nodiscard]] double temperature() const { return decision_.temperature; }
  /// They sum to 1, and are 0 for a class without weight.
  [[nodiscard]] const std::vector<double>& priors() const { return priors_; }
  /// Zero for a model without a density.
  [[nodiscard]] const std::vector<double>& log_priors() const { return log_priors_; }
  /// Whether the priors are the classes' shares of the weight, and so move with every row.
  [[nodiscard]] bool follows_weights() const { return follows_weights_; }
  /// With two classes, the value of `Output::decision` at which the prediction changes. Not finite
  /// if it never does.
  [[nodiscard]] double cut() const;

  /// The rule for the log posteriors `scale * value[k] + constants[k]`. It divides the constants by
  /// the temperature, and borrows from them and from this.
  [[nodiscard]] Rule for_scores(double scale, std::vector<double>& constants) const;

 private:
  Decision decision_;
  bool follows_weights_;
  std::vector<double> priors_;
  std::vector<double> log_priors_;
  std::vector<double> regrets_;
};

/// Whether the rule picks the highest score once each class has had its `handicaps` subtracted.
bool is_ranking(const Rule& rule);
/// How far each class's constant, with any threshold in it, lies below the greatest.
std::vector<double> handicaps(const Rule& rule);

}  // namespace discriminant::detail
