#include "score/formula.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "score/scorer.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// A value that is out of range stays as it is, for the caller to refuse.
VectorXd rounded(const VectorXd& values, Precision precision) {
  if (precision == Precision::float64) return values;
  return values.unaryExpr([](double x) -> double {
    if (std::abs(x) > std::numeric_limits<float>::max()) return x;
    return static_cast<float>(x);
  });
}

void append(std::vector<double>& list, const VectorXd& values) {
  list.insert(list.end(), values.begin(), values.end());
}

void add_linear(Formula& formula, const Scorer& scorer, Precision precision) {
  const Affine& function = scorer.linear.map().functions[0];
  const Index features = scorer.gaussians->features();
  const double temperature = scorer.decision.temperature();
  const Eigen::Map<const VectorXd> exact(function.centre, features);
  const VectorXd centre = rounded(exact, precision);
  append(formula.centre, centre);
  formula.coefficients = scorer.linear.linear_form().coefficients;
  for (std::size_t k = 0; k < scorer.rule.classes; ++k) {
    Eigen::Map<VectorXd> row(&formula.coefficients[k * size(features)], features);
    formula.constants[k] += (function.offset[k] + row.dot(centre - exact)) / temperature;
    row /= temperature;
  }
}

/// L is the squared distance over the temperature.
void add_lengths(Formula& formula, const Gaussians& gaussians, double temperature,
                 Precision precision, TaskRunner& runner) {
  for (Index k = 0; k < gaussians.classes(); ++k) {
    const VectorXd centre = rounded(gaussians.means().col(k), precision);
    append(formula.centres, centre);
    const VectorXd shift = (centre - gaussians.means().col(k)) - gaussians.remainders().col(k);
    append(formula.offsets, gaussians.whitener(k).apply(shift, runner));
  }
  for (const Whitener& whitener : gaussians.whiteners) whitener.append_entries(formula.matrices);
  formula.diagonal = gaussians.structure().diagonal();
  for (std::vector<double>* part : {&formula.matrices, &formula.offsets}) {
    for (double& value : *part) value /= std::sqrt(temperature);
  }
}

/// Scaling by a power of two changes no choice, and brings them into the range of any precision.
std::vector<double> scaled_costs(const Rule& rule) {
  std::vector<double> costs(rule.costs, rule.costs + (rule.classes * rule.classes));
  int exponent = 0;
  static_cast<void>(std::frexp(*std::max_element(costs.begin(), costs.end()), &exponent));
  for (double& cost : costs) cost = std::ldexp(cost, -exponent);
  return costs;
}

std::optional<std::size_t> coarse_in_float32(const Gaussians& gaussians) {
  const Parameters& parameters = gaussians.parameters;
  for (Index j = 0; j < gaussians.features(); ++j) {
    if (gaussians.is_dropped(size(j))) continue;
    for (Index k = 0; k < gaussians.classes(); ++k) {
      const double step = std::abs(gaussians.means()(j, k)) * std::numeric_limits<float>::epsilon();
      const double variance =
          gaussians.covariance(gaussians.structure().index_of(size(k))).variance(j);
      if (parameters.weights[size(k)] > 0 && step > std::sqrt(variance) / 4) return size(j);
    }
  }
  return std::nullopt;
}

/// Where the class means are the most deviations apart.
std::size_t farthest_column(const Gaussians& gaussians) {
  const VectorXd reach = gaussians.gaps().cwiseAbs().rowwise().maxCoeff();
  Index column = 0;
  reach.cwiseProduct(gaussians.whitener(0).gains()).maxCoeff(&column);
  return size(column);
}

Formula decision_formula(const Scorer& scorer) {
  const Rule& rule = scorer.rule;
  const Decision& decision = scorer.decision.decision();
  Formula formula;
  formula.constants.assign(rule.constants, rule.constants + rule.classes);
  formula.has_density = scorer.gaussians->has_density();
  formula.choice = static_cast<Formula::Choice>(rule.choice);
  formula.threshold = rule.threshold;
  if (rule.choice == Choice::cheapest) formula.costs = scaled_costs(rule);
  formula.min_posterior = decision.min_posterior.value_or(0);
  if (!decision.max_distance) return formula;
  for (const double weight : scorer.gaussians->parameters.weights) {
    formula.limits.push_back(weight > 0 ? *decision.max_distance / decision.temperature : -1);
  }
  return formula;
}

/// Whether linear scores cancel little enough for the precision.
bool is_precise_if_linear(const Scorer& scorer, Precision precision) {
  constexpr double most_narrow_cancellation = 1e3;
  return scorer.map.shape == Shape::linear &&
         (precision == Precision::float64 || scorer.cancels_at_most(most_narrow_cancellation));
}

bool has_linear_part(const Scorer& scorer, Precision precision) {
  // Distances would take d^2 numbers, where a model of low rank has only n d.
  const Gaussians& gaussians = *scorer.gaussians;
  return is_precise_if_linear(scorer, precision) ||
         (gaussians.is_low_rank() && !gaussians.structure().per_class);
}

bool has_lengths(const Scorer& scorer, Precision precision) {
  return !has_linear_part(scorer, precision) || scorer.decision.decision().max_distance;
}

}  // namespace

Formula linear_formula_of(const Model& model) {
  Formula formula = decision_formula(model.scorer());
  add_linear(formula, model.scorer(), Precision::float64);
  return formula;
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

FormulaSize formula_size(const Model& model, Precision precision) {
  const Scorer& scorer = model.scorer();
  const std::size_t d = model.features();
  const std::size_t classes = model.classes();
  FormulaSize count{scorer.rule.choice == Choice::cheapest ? classes * classes : 0, 0};
  if (has_linear_part(scorer, precision)) count.in_vectors += (classes + 1) * d;
  if (!has_lengths(scorer, precision)) return count;
  const Structure structure = scorer.gaussians->structure();
  count.in_vectors += 2 * classes * d;
  (structure.diagonal() ? count.in_vectors : count.in_triangles) +=
      structure.count(classes) * structure.packing(d).entries();
  return count;
}

Formula formula_of(const Model& model, Precision precision, const Execution& execution) {
  constexpr double most_wide_cancellation = 1e10;  // whose rounding is 1e-6
  const Scorer& scorer = model.scorer();
  const Gaussians& gaussians = *scorer.gaussians;
  Formula formula = decision_formula(scorer);
  const bool linear = has_linear_part(scorer, precision);
  if (linear && !is_precise_if_linear(scorer, precision) &&
      (precision == Precision::float32 || scorer.cancellation > most_wide_cancellation)) {
    formula.far_column = farthest_column(gaussians);
  }
  if (precision == Precision::float32) formula.coarse_column = coarse_in_float32(gaussians);
  if (linear) add_linear(formula, scorer, precision);
  if (!has_lengths(scorer, precision)) return formula;

  TaskRunner runner(execution);
  std::optional<Gaussians> dense;
  if (gaussians.is_low_rank()) {
    dense = {gaussians.packed("the export", "use save and the C library", runner)};
    dense->factor(runner);
  }
  add_lengths(formula, dense ? *dense : gaussians, scorer.decision.temperature(), precision,
              runner);
  return formula;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
