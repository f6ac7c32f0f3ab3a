#include "file/model_fields.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "file/option_fields.hpp"
#include "score/scorer.hpp"

namespace discriminant::detail {
namespace {

void write_low_rank(FieldWriter& out, const LowRank& covariance, RowBlocks& blocks) {
  out.reals(covariance.diagonal.data(), size(covariance.diagonal.size()));
  out.reals(covariance.variances.data(), size(covariance.variances.size()));
  out.integer(covariance.factor.blocks().size());
  for (const auto& [rows, root] : covariance.factor.blocks()) {
    blocks.refer(out, rows);
    out.real(root);
  }
  out.flag(covariance.products.size() > 0);
  out.reals(packed_entries(covariance.products));
}

LowRank read_low_rank(FieldReader& in, std::size_t features, const RowBlocks& blocks) {
  in.expect(2 * features, 8);
  LowRank covariance{VectorXd(features), RowFactor(features), VectorXd(features)};
  in.reals(covariance.diagonal.data(), features);
  in.reals(covariance.variances.data(), features);
  for (std::size_t left = in.integer(max_full_features); left > 0; --left) {
    const HeldRows& rows = blocks.referred(in);
    const double root = in.real();
    check_field(std::isfinite(root), "the factor of some rows");
    covariance.factor.add(rows, root);
  }
  if (!in.flag()) return covariance;
  const Index rank = covariance.factor.rank();
  in.expect(Packing{Form::full, size(rank)}.entries(), 8);
  covariance.products.resize(rank, rank);
  for (Index i = 0; i < rank; ++i) {
    in.reals(&covariance.products(i, i), size(rank - i));
    for (Index j = i + 1; j < rank; ++j) covariance.products(i, j) = covariance.products(j, i);
  }
  return covariance;
}

}  // namespace

void write_model(FieldWriter& out, const Model& model, RowBlocks& blocks) {
  const Parameters& parameters = gaussians_of(model).parameters;
  write_decision(out, model.decision());
  out.reals(parameters.weights);
  out.reals(parameters.means);
  out.reals(parameters.mean_remainders);
  for (const auto& covariance : parameters.covariances) out.reals(covariance);
  for (const LowRank& covariance : gaussians_of(model).low_ranks)
    write_low_rank(out, covariance, blocks);
  out.integer(parameters.dropped.size());
  for (const std::size_t j : parameters.dropped) out.integer(j);
}

StoredModel read_model(FieldReader& in, Size size, Kind kind, const RowBlocks* blocks) {
  const Decision decision = read_decision(in);
  const Structure structure = Structure::of(kind);
  const std::uint64_t entries =
      blocks != nullptr ? size.features : structure.packing(size.features).entries();
  in.expect(std::max(entries, std::uint64_t{size.classes} * size.features), 8);
  const std::size_t cells = size.classes * size.features;
  Parameters parameters{
      kind, size.features, in.reals(size.classes), in.reals(cells), in.reals(cells), {}, {}};
  std::vector<LowRank> low_ranks;
  for (std::size_t i = structure.count(size.classes); i > 0; --i) {
    if (blocks != nullptr) {
      low_ranks.push_back(read_low_rank(in, size.features, *blocks));
    } else {
      parameters.covariances.push_back(in.reals(static_cast<std::size_t>(entries)));
    }
  }
  for (std::size_t left = in.integer(size.features); left > 0; --left) {
    parameters.dropped.push_back(in.integer(size.features));
  }
  return {decision, {std::move(parameters), std::move(low_ranks)}};
}

}  // namespace discriminant::detail
