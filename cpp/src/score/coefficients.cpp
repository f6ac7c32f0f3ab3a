// Reduces a linear model to what it needs to predict and to project.

#include <memory>
#include <utility>

#include "discriminant/projection.hpp"
#include "score/scorer.hpp"

namespace discriminant::detail {
namespace {

/// Null if the coefficients suffice.
const char* reason_for_covariance(const Scorer& scorer) {
  const Decision& decision = scorer.decision.decision();
  if (scorer.gaussians->structure().per_class) return "a quadratic model";
  if (decision.max_distance) return "`max_distance`";
  if (decision.marginalize) return "marginalizing";
  return scorer.map.shape == Shape::linear ? nullptr : "a model whose classes lie so far apart";
}

void add_projection(Coefficients& kept, const Model& model, const Execution& execution) {
  const Projection projection(model, model.classes(), execution);
  const Index axes = index(projection.axes());
  kept.axes = MatrixXd::Map(projection.directions().data(), kept.centre.size(), axes);
  kept.variance_ratios = VectorXd::Map(projection.variance_ratios().data(), axes);
  kept.axis_offsets.resize(axes);
  if (axes > 0)
    projection.transform(row_major(kept.centre.data(), 1, model.features()),
                         kept.axis_offsets.data(), execution);
}

}  // namespace

Model without_distributions(const Model& model, const Execution& execution) {
  const Scorer& scorer = model.scorer();
  const Gaussians& whole = *scorer.gaussians;
  if (const char* reason = reason_for_covariance(scorer)) refuse_to_reveal_rows(reason);
  const Affine& function = scorer.linear.map().functions[0];
  Coefficients kept;
  kept.centre = VectorXd::Map(function.centre, whole.features());
  kept.slopes = MatrixXd::Map(scorer.linear.linear_form().coefficients.data(), whole.features(),
                              whole.classes());
  kept.intercepts = VectorXd::Map(function.offset, whole.classes());
  if (whole.classes() == 2) kept.criterion = scorer.criterion;
  kept.score_unit = scorer.score_unit;
  kept.priors = model.priors();
  if (whole.has_density()) add_projection(kept, model, execution);
  kept.unresolved_column = unresolved_in_float32(scorer);

  const Parameters& p = whole.parameters;
  Gaussians part{{p.kind, p.features, p.weights, {}, {}, {}, p.dropped, p.calibration}};
  part.shrinkages = whole.shrinkages;
  part.coefficients = std::make_shared<const Coefficients>(std::move(kept));
  TaskRunner runner(execution);
  return model_of(std::move(part), model.decision(), runner, Screening::never);
}

void refuse_to_reveal_rows(const char* reason) {
  fail(Cause::unsupported,
       "with so few rows for its features, a covariance gives back the training rows, and {} needs "
       "it; set `reveal_rows` if the result will be guarded as the data are",
       reason);
}

}  // namespace discriminant::detail
