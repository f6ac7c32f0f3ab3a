#include "score/decision_rule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gaussian/gaussians.hpp"
#include "support/checks.hpp"
#include "support/reorder.hpp"

namespace discriminant::detail {
namespace {

void check_priors(const std::vector<double>& priors, std::size_t classes) {
  require(priors.size() == classes, Cause::option,
          "priors has {} value(s) for {} classes; give one per class, in the order of the sorted "
          "labels{}",
          priors.size(), classes,
          priors.size() > classes ? ", or declare the classes to partial_fit" : "");
  for (std::size_t k = 0; k < classes; ++k) {
    require(priors[k] >= 0, Cause::option, "the prior of {} is {}; priors must be from 0 to 1",
            class_named(k), priors[k]);
  }
  const double total = std::accumulate(priors.begin(), priors.end(), 0.0);
  // This admits priors that were rounded to float32.
  require(std::abs(total - 1) <= 1e-6, Cause::option,
          "priors sum to {}, not 1; divide them by their sum", total);
}

void check_costs(const std::vector<double>& costs, std::size_t classes) {
  require(classes <= max_cost_classes, Cause::limit, "{} classes are past the limit of {} for {}",
          classes, max_cost_classes, "costs");
  require(costs.size() == classes * classes, Cause::option,
          "costs must be {} by {}, with true classes in rows, in the order of the sorted labels",
          classes, classes);
  for (std::size_t i = 0; i < costs.size(); ++i) {
    if (std::abs(costs[i]) < 1e300) continue;
    fail(Cause::option,
         "the cost of predicting {} for {} is {}; costs must be finite and below 1e300",
         class_named(i % classes), class_named(i / classes), costs[i]);
  }
}

void check_rejection(Kind kind, std::size_t classes, const Decision& decision) {
  require(has_density(kind), Cause::option,
          "Fisher's discriminant has no posteriors or distances to `reject` by; use LDA");
  require(classes <= max_cost_classes, Cause::limit, "{} classes are past the limit of {} for {}",
          classes, max_cost_classes, "rejection");
  const double posterior = decision.min_posterior.value_or(0);
  require(posterior >= 0 && posterior <= 1, Cause::option,
          "`min_posterior` must be from 0 to 1, not {}", posterior);
  const double rate = decision.reject_rate.value_or(0.5);
  require(rate > 0 && rate < 1, Cause::option, "`rate` must be between 0 and 1, not {}", rate);
  require(
      !decision.reject_rate || decision.max_distance, Cause::unsupported,
      "`rate` needs held-out rows, which this call does not have; fit on the rows first, or set "
      "`max_distance` to a quantile of Validation.distances");
  const double distance = decision.max_distance.value_or(1);
  require(distance > 0 && std::isfinite(distance), Cause::option,
          "`max_distance` must be a positive, finite squared distance, not {}", distance);
}

/// The regret matrix, transposed: each true class's costs minus the smallest of them. It gives the
/// same cheapest prediction, but the cost of a near-certain class no longer hides the other terms
/// in its rounding error.
std::vector<double> regrets(const std::vector<double>& costs, std::size_t classes) {
  std::vector<double> result(costs.size());
  for (std::size_t k = 0; k < classes; ++k) {
    const double* row = &costs[k * classes];
    const double cheapest = *std::min_element(row, row + classes);
    for (std::size_t j = 0; j < classes; ++j) result[(j * classes) + k] = row[j] - cheapest;
  }
  return result;
}

}  // namespace

void check_decision(Kind kind, std::size_t classes, const Decision& decision) {
  check_two_classes(classes);
  if (!has_density(kind)) {
    require(classes == 2, Cause::label,
            "Only binary classification is supported. Fisher's discriminant got {} classes; use "
            "LDA, whose transform is its multi-class form",
            classes);
    require(!decision.priors && !decision.uniform_priors && !decision.costs, Cause::option,
            "Fisher's discriminant has no priors or costs; set threshold, or use LDA");
    require(decision.temperature.value_or(1) == 1, Cause::option,
            "Fisher's discriminant has no posteriors for a `temperature` to act on; use LDA");
    if (decision.marginalize) refuse_fisher("marginal");
  }
  const double temperature = decision.temperature.value_or(1);
  require(temperature >= min_temperature && temperature <= max_temperature, Cause::option,
          "`temperature` must be from {} to {}, not {}", min_temperature, max_temperature,
          temperature);
  require(!decision.priors || !decision.uniform_priors, Cause::option,
          "priors are both listed and uniform; clear one of the two");
  if (decision.priors) check_priors(*decision.priors, classes);
  require(!decision.costs || !decision.threshold, Cause::option,
          "costs and threshold both decide the class; set one of them to None");
  if (decision.costs) check_costs(*decision.costs, classes);
  if (decision.rejects() || decision.reject_rate) check_rejection(kind, classes, decision);
  if (!decision.threshold) return;
  require(!std::isnan(*decision.threshold), Cause::option,
          "threshold is NaN; give a number on the scale of decision_function");
  require(classes == 2, Cause::option,
          "threshold needs two classes, but there are {}; leave it unset, and use priors or costs "
          "to favour a class",
          classes);
}

std::size_t classes_implied(const Decision& decision) {
  const auto cells = static_cast<double>(decision.costs ? decision.costs->size() : 0);
  const auto listed =
      decision.priors ? decision.priors->size() : static_cast<std::size_t>(std::sqrt(cells));
  return std::max<std::size_t>(listed, 2);
}

// A stream's priors and costs may list more classes than it has seen yet; they are then left as
// they are.
Decision reordered(Decision decision, const std::vector<std::size_t>& order) {
  if (decision.priors && decision.priors->size() == order.size()) {
    decision.priors = reordered(*decision.priors, order);
  }
  if (decision.threshold && order[0] != 0) decision.threshold = -*decision.threshold;
  if (decision.costs && decision.costs->size() == order.size() * order.size()) {
    std::vector<std::size_t> cells;
    for (const std::size_t row : order) {
      for (const std::size_t column : order) cells.push_back((row * order.size()) + column);
    }
    decision.costs = reordered(*decision.costs, cells);
  }
  return decision;
}

DecisionRule::DecisionRule(Decision decision, const Parameters& parameters)
    : decision_(std::move(decision)),
      temperature_(decision_.temperature.value_or(parameters.calibration.temperature)),
      follows_weights_(!decision_.priors && !decision_.uniform_priors &&
                       has_density(parameters.kind)),
      priors_(decision_.priors.value_or(parameters.weights)) {
  for (std::size_t k = 0; k < priors_.size(); ++k) {
    if (decision_.uniform_priors) priors_[k] = 1;
    if (parameters.weights[k] == 0) priors_[k] = 0;
  }
  const double total = std::accumulate(priors_.begin(), priors_.end(), 0.0);
  require(total != 0, Cause::label, "no class with a positive prior has rows yet; learn from some");
  for (double& prior : priors_) {
    log_priors_.push_back(has_density(parameters.kind) ? std::log(prior) - std::log(total) : 0);
    prior /= total;
  }
  if (decision_.costs) regrets_ = regrets(*decision_.costs, priors_.size());
}

double DecisionRule::cut() const {
  if (!decision_.costs) return decision_.threshold.value_or(0);
  const std::vector<double>& costs = *decision_.costs;
  return std::log((costs[1] - costs[0]) / (costs[2] - costs[3]));
}

Rule DecisionRule::for_scores(double scale, std::vector<double>& constants,
                              double automatic_temperature,
                              const std::vector<double>& log_priors) const {
  const std::size_t classes = priors_.size();
  const double temperature = decision_.temperature.value_or(automatic_temperature);
  const double prior_scale = decision_.tempers_priors ? 1 / temperature : 1;
  scale /= temperature;
  for (std::size_t k = 0; k < classes; ++k)
    constants[k] = (constants[k] / temperature) + (prior_scale * log_priors[k]);
  if (decision_.costs) {
    return {classes, scale, constants.data(), Choice::cheapest, 0, regrets_.data()};
  }
  const Choice choice = classes == 2 ? Choice::threshold : Choice::highest;
  return {classes, scale, constants.data(), choice, decision_.threshold.value_or(0), nullptr};
}

bool is_ranking(const Rule& rule) {
  return rule.choice != Choice::cheapest && std::isfinite(rule.threshold);
}

std::vector<double> class_offsets(const Rule& rule) {
  std::vector<double> constants(rule.constants, rule.constants + rule.classes);
  constants[1] -= rule.threshold;
  const double greatest = *std::max_element(constants.begin(), constants.end());
  for (double& constant : constants) constant = greatest - constant;
  return constants;
}

}  // namespace discriminant::detail
