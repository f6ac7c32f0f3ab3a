#include "file/model_fields.hpp"

#include <algorithm>
#include <utility>

#include "file/option_fields.hpp"
#include "score/scorer.hpp"

namespace discriminant::detail {

void write_model(FieldWriter& out, const Model& model) {
  const Parameters& parameters = gaussians_of(model).parameters;
  write_decision(out, model.decision());
  out.reals(parameters.weights);
  out.reals(parameters.means);
  out.reals(parameters.mean_remainders);
  for (const auto& covariance : parameters.covariances) out.reals(covariance);
  out.integer(parameters.dropped.size());
  for (const std::size_t j : parameters.dropped) out.integer(j);
}

StoredModel read_model(FieldReader& in, Size size, Kind kind) {
  const Decision decision = read_decision(in);
  const Structure structure = Structure::of(kind);
  const std::uint64_t entries = structure.packing(size.features).entries();
  in.expect(std::max(entries, std::uint64_t{size.classes} * size.features), 8);
  const std::size_t cells = size.classes * size.features;
  Parameters parameters{
      kind, size.features, in.reals(size.classes), in.reals(cells), in.reals(cells), {}, {}};
  for (std::size_t i = structure.count(size.classes); i > 0; --i) {
    parameters.covariances.push_back(in.reals(static_cast<std::size_t>(entries)));
  }
  for (std::size_t left = in.integer(size.features); left > 0; --left) {
    parameters.dropped.push_back(in.integer(size.features));
  }
  return {decision, {std::move(parameters)}};
}

}  // namespace discriminant::detail
