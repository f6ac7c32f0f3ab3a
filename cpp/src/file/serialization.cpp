#include "file/serialization.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <type_traits>
#include <utility>

#include "score/scorer.hpp"
#include "statistics/limits.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {
namespace {

void write(FieldWriter& out, const std::optional<std::vector<double>>& values) {
  out.integer(values ? values->size() : 0);
  if (values) out.reals(*values);
}

void read(FieldReader& in, std::optional<std::vector<double>>& values) {
  const std::size_t count = in.count(8);
  values = count > 0 ? std::optional(in.reals(count)) : std::nullopt;
}

void write(FieldWriter& out, std::optional<double> value) {
  out.flag(value.has_value());
  out.real(value.value_or(0));
}

void read(FieldReader& in, std::optional<double>& value) {
  const bool present = in.flag();
  const double real = in.real();
  value = present ? std::optional(real) : std::nullopt;
}

// An unset string option is never written, so this needs no flag for presence.
void write(FieldWriter& out, const std::optional<std::string>& text) {
  out.text(text.value_or(""));
}
void read(FieldReader& in, std::optional<std::string>& text) { text = in.text(); }

void write(FieldWriter& out, double value) { out.real(value); }
void read(FieldReader& in, double& value) { value = in.real(); }
void write(FieldWriter& out, bool value) { out.flag(value); }
void read(FieldReader& in, bool& value) { value = in.flag(); }
void write(FieldWriter& out, int value) { out.flag(value == 1); }
void read(FieldReader& in, int& value) { value = in.flag() ? 1 : 0; }

void add_sections(FieldWriter& out, const Options& options, std::uint64_t first_tag) {
  for_each_option(options, [&](const OptionTraits& traits, const auto& value) {
    if (traits.section == 0 || traits.is_default(value)) return;
    add_section(out, first_tag + traits.section, [&](FieldWriter& to) { write(to, value); });
  });
}

/// Before format 3, the shrinkage and the temperature were plain reals, and could not be unset.
template <class Value>
void read_option(FieldReader& in, const OptionTraits& traits, Value& value, std::uint64_t version) {
  if constexpr (std::is_same_v<Value, std::optional<double>>) {
    if (version < 3 && (traits.constant == DISCRIMINANT_SHRINKAGE ||
                        traits.constant == DISCRIMINANT_TEMPERATURE)) {
      value = in.real();
      return;
    }
  }
  read(in, value);
}

void take_sections(Sections& sections, Options& options, std::uint64_t first_tag,
                   std::uint64_t version) {
  for_each_option(options, [&](const OptionTraits& traits, auto& value) {
    if (traits.section == 0) return;
    sections.take(first_tag + traits.section,
                  [&](FieldReader& in) { read_option(in, traits, value, version); });
  });
}

}  // namespace

void write_options(FieldWriter& out, const Options& options) {
  out.integer(static_cast<std::uint64_t>(options.kind));
  for_each_option(options, [&](const OptionTraits& traits, const auto& value) {
    if (traits.section == 0) write(out, value);
  });
}

Options read_options(FieldReader& in, std::uint64_t version) {
  Options options{static_cast<Kind>(in.integer(static_cast<std::uint64_t>(Kind::naive_qda)))};
  for_each_option(options, [&](const OptionTraits& traits, auto& value) {
    if (traits.section == 0) read_option(in, traits, value, version);
  });
  return options;
}

void write_decision(FieldWriter& out, const Decision& decision) {
  write(out, decision.priors);
  write(out, decision.threshold);
  write(out, decision.costs);
}

Decision read_decision(FieldReader& in) {
  Decision decision;
  read(in, decision.priors);
  read(in, decision.threshold);
  read(in, decision.costs);
  return decision;
}

void add_option_sections(FieldWriter& out, const Options& options) {
  add_sections(out, options, 0);
}

// Before format 3, a shrinkage of 0 and the identity target were the defaults, and there was no
// automatic temperature. Such options keep the target that they used and their temperature.
void take_option_sections(Sections& sections, Options& options, std::uint64_t version) {
  if (version >= 3) return take_sections(sections, options, 0, version);
  if (options.shrinkage == 0) options.shrinkage.reset();
  options.diagonal_target = !options.shrinkage || options.auto_shrinkage;
  if (has_density(options.kind)) options.decision.temperature = 1;
  take_sections(sections, options, 0, version);
}

void add_decision_sections(FieldWriter& out, const Decision& decision) {
  add_sections(out, {{}, decision}, tags::model_decision);
}

void take_decision_sections(Sections& sections, Decision& decision, std::uint64_t version) {
  Options options{{}, decision};
  take_sections(sections, options, tags::model_decision, version);
  decision = options.decision;
  if (version < 3 && decision.temperature) decision.tempers_priors = true;
}

void RowBlocks::refer(FieldWriter& out, const ResidualMatrix& rows) {
  const auto found = std::find_if(blocks_.begin(), blocks_.end(), [&](const ResidualMatrix& block) {
    return block.shares_with(rows) || (block.count() == 0 && rows.count() == 0);
  });
  out.integer(static_cast<std::uint64_t>(found - blocks_.begin()));
  if (found == blocks_.end()) blocks_.push_back(rows);
}

const ResidualMatrix& RowBlocks::referred(FieldReader& in) const {
  const std::size_t number = in.integer(blocks_.size());
  check_field(number < blocks_.size(), "a block of rows");
  return blocks_[number];
}

void RowBlocks::write(FieldWriter& out) const {
  out.integer(blocks_.size());
  for (const ResidualMatrix& block : blocks_) {
    out.integer(block.count());
    for (std::size_t i = 0; i < block.count(); ++i) out.reals(block.row(i), features_);
  }
}

void RowBlocks::read(FieldReader& in) {
  check_field(features_ > max_always_dense_features, "the width of the rows");
  for (std::size_t left = in.count(8); left > 0; --left) {
    const std::size_t count = in.count(8 * features_);
    ResidualMatrix& block = blocks_.emplace_back(features_);
    block.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      double* row = block.grow(1);
      in.reals(row, features_);
      check_finite_fields(row, features_);
    }
  }
}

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
    const ResidualMatrix& rows = blocks.referred(in);
    const double root = in.real();
    check_field(std::isfinite(root), "the scale of a residual matrix");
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

void write_columns(FieldWriter& out, const std::vector<std::size_t>& columns) {
  out.integer(columns.size());
  for (const std::size_t j : columns) out.integer(j);
}

std::vector<std::size_t> read_columns(FieldReader& in, std::size_t features) {
  std::vector<std::size_t> columns;
  for (std::size_t left = in.integer(features); left > 0; --left)
    columns.push_back(in.integer(features));
  return columns;
}

MatrixXd read_finite(FieldReader& in, std::size_t rows, std::size_t columns) {
  in.expect(std::uint64_t{rows} * columns, 8);
  MatrixXd values(rows, columns);
  in.reals(values.data(), rows * columns);
  check_finite_fields(values.data(), rows * columns);
  return values;
}

/// What a file implies if it does not record the degrees of freedom.
double implied_degrees_of_freedom(const Gaussians& gaussians) {
  return fewest_degrees_of_freedom(gaussians.parameters.weights, gaussians.structure().per_class);
}

}  // namespace

void write_coefficients(FieldWriter& out, const Model& model) {
  const Coefficients& kept = *gaussians_of(model).coefficients;
  const auto write_all = [&](const auto& values) { out.reals(values.data(), size(values.size())); };
  write_decision(out, model.decision());
  out.reals(model.weights());
  write_columns(out, model.dropped());
  write_all(kept.centre);
  write_all(kept.slopes);
  write_all(kept.intercepts);
  out.real(kept.criterion);
  out.real(kept.score_unit);
  out.reals(kept.priors);
  out.integer(size(kept.axes.cols()));
  write_all(kept.axes);
  write_all(kept.axis_offsets);
  write_all(kept.variance_ratios);
  out.integer(kept.unresolved_column.value_or(model.features()));
}

StoredModel read_coefficients(FieldReader& in, Size size, Kind kind) {
  const auto [d, classes] = size;
  StoredModel model{read_decision(in),
                    {{kind, d, in.reals(classes), {}, {}, {}, read_columns(in, d)}}};
  Coefficients kept;
  kept.centre = read_finite(in, d, 1);
  kept.slopes = read_finite(in, d, classes);
  kept.intercepts = read_finite(in, classes, 1);
  kept.criterion = in.real();
  kept.score_unit = in.real();
  check_field(kept.score_unit > 0 && std::isfinite(kept.score_unit), "the unit of the scores");
  kept.priors = in.reals(classes);
  const std::size_t axes = in.integer(std::min(d, classes));
  kept.axes = read_finite(in, d, axes);
  kept.axis_offsets = read_finite(in, axes, 1);
  kept.variance_ratios = read_finite(in, axes, 1);
  if (const std::size_t j = in.integer(d); j < d) kept.unresolved_column = j;
  model.gaussians.coefficients = std::make_shared<const Coefficients>(std::move(kept));
  return model;
}

void write_model(FieldWriter& out, const Model& model, RowBlocks& blocks) {
  const Parameters& parameters = gaussians_of(model).parameters;
  write_decision(out, model.decision());
  out.reals(parameters.weights);
  out.reals(parameters.means);
  out.reals(parameters.mean_remainders);
  for (const auto& covariance : parameters.covariances) out.reals(covariance);
  for (const LowRank& covariance : gaussians_of(model).low_ranks)
    write_low_rank(out, covariance, blocks);
  write_columns(out, parameters.dropped);
}

StoredModel read_model(FieldReader& in, Size size, Kind kind, const RowBlocks* blocks) {
  const Decision decision = read_decision(in);
  const Structure structure = Structure::of(kind);
  const std::uint64_t entries =
      blocks != nullptr ? size.features : structure.packing(size.features).entries();
  in.expect(std::max(entries, std::uint64_t{size.classes} * size.features), 8);
  const std::size_t mean_count = size.classes * size.features;
  Parameters parameters{
      kind, size.features, in.reals(size.classes), in.reals(mean_count), in.reals(mean_count), {},
      {}};
  std::vector<LowRank> low_ranks;
  for (std::size_t i = structure.count(size.classes); i > 0; --i) {
    if (blocks != nullptr) {
      low_ranks.push_back(read_low_rank(in, size.features, *blocks));
    } else {
      parameters.covariances.push_back(in.reals(static_cast<std::size_t>(entries)));
    }
  }
  parameters.dropped = read_columns(in, size.features);
  return {decision, {std::move(parameters), std::move(low_ranks)}};
}

namespace {

/// Calls `visit(first, count)` for each contiguous array of doubles, in the order of the file.
template <class Stored, class Visit>
void for_each_run(Stored& moments, const Visit& visit) {
  const std::size_t d = moments.features;
  const Packing packing = moments.stored().packing(d);
  visit(moments.weights.data(), moments.classes);
  for (auto* rows : {&moments.means, &moments.mean_remainders}) {
    for (std::size_t k = 0; k < moments.classes; ++k) visit(&(*rows)[k * moments.stride], d);
  }
  visit(moments.decay_factors.data(), moments.decay_factors.size());
  for (std::size_t s = 0; s < moments.scatter_count(); ++s) {
    if (packing.diagonal()) visit(&moments.scatters[moments.scatter_offset(s)], d);
    for (std::size_t i = 0; !packing.diagonal() && i < d; ++i) {
      visit(&moments.scatters[moments.row_offset(s, i)], packing.length(i));
    }
  }
  visit(moments.max_residuals.data(), d);
  visit(moments.epsilons.data(), d);
}

void check_ranges(const Moments& moments) {
  const auto all = [](const auto& values, auto valid) {
    return std::all_of(values.begin(), values.end(), valid);
  };
  check_field(all(moments.weights, [](double w) { return w >= 0; }) &&
                  std::isfinite(moments.total_weight()),
              "a class weight");
  check_field(all(moments.decay_factors, [](double f) { return f >= 1e-300 && f <= 1; }),
              "a decay factor");
  check_field(all(moments.epsilons, [](double e) { return e >= 0 && e < 1; }), "an epsilon");
  for (std::size_t s = 0; s < moments.scatter_count(); ++s) {
    for (std::size_t j = 0; j < moments.features; ++j) {
      require(moments.square_sum(s, j) >= 0, Cause::argument, "a sum of squares is negative");
    }
  }
}

}  // namespace

void write_statistics(FieldWriter& out, const Statistics& statistics, RowBlocks& blocks) {
  out.integer(static_cast<std::uint64_t>(statistics.scatter()));
  for_each_run(statistics.moments(),
               [&](const double* first, std::size_t count) { out.reals(first, count); });
  for (const ResidualMatrix& rows : statistics.moments().residuals) blocks.refer(out, rows);
}

Statistics read_statistics(FieldReader& in, Size size, const RowBlocks* blocks,
                           TaskRunner& runner) {
  const auto scatter =
      static_cast<Scatter>(in.integer(static_cast<std::uint64_t>(Scatter::diagonal)));
  const Structure structure = Structure::of(scatter);
  const std::uint64_t entries =
      blocks != nullptr ? size.features : structure.packing(size.features).entries();
  in.expect(
      (std::uint64_t{2} * size.classes * size.features) + (entries * structure.count(size.classes)),
      8);
  Statistics statistics(size.features, size.classes, scatter);
  Moments& moments = statistics.moments();
  if (blocks == nullptr) moments.form_scatters(runner);
  check_field(moments.is_low_rank() == (blocks != nullptr), "the form of the statistics");
  for_each_run(moments, [&](double* first, std::size_t count) {
    in.reals(first, count);
    check_finite_fields(first, count);
  });
  if (blocks != nullptr) {
    for (ResidualMatrix& rows : moments.residuals) rows = blocks->referred(in);
  }
  check_field(moments.residual_count() <= std::min(size.features, max_full_features),
              "the number of rows");
  check_ranges(moments);
  return statistics;
}

void add_model_sections(FieldWriter& out, const Model& model) {
  const Gaussians& gaussians = gaussians_of(model);
  const Calibration& calibration = gaussians.parameters.calibration;
  if (!calibration.offsets.empty() || calibration.temperature != 1) {
    add_section(out, tags::calibration, [&](FieldWriter& to) {
      to.real(calibration.temperature);
      to.real(calibration.one_row_offset);
      to.integer(calibration.offsets.size());
      to.reals(calibration.offsets);
    });
  }
  const std::size_t d = model.features();
  if (!gaussians.coefficients && !gaussians.structure().diagonal() &&
      gives_back_rows(gaussians.degrees_of_freedom, d) !=
          gives_back_rows(implied_degrees_of_freedom(gaussians), d)) {
    add_section(out, tags::degrees_of_freedom,
                [&](FieldWriter& to) { to.real(gaussians.degrees_of_freedom); });
  }
  if (!gaussians.is_refined) return;
  add_section(out, tags::refined_factors, [&](FieldWriter& to) {
    for (const Whitener& whitener : gaussians.whiteners) {
      std::vector<double> entries;
      whitener.append_entries(entries);
      to.reals(entries);
    }
  });
}

void take_model_sections(Sections& sections, Gaussians& gaussians, TaskRunner& runner) {
  sections.take(tags::calibration, [&](FieldReader& in) {
    Calibration& calibration = gaussians.parameters.calibration;
    calibration.temperature = in.real();
    calibration.one_row_offset = in.real();
    calibration.offsets = in.reals(in.count(8));
  });
  gaussians.degrees_of_freedom = implied_degrees_of_freedom(gaussians);
  sections.take(tags::degrees_of_freedom, [&](FieldReader& in) {
    gaussians.degrees_of_freedom = in.real();
    check_field(gaussians.degrees_of_freedom > 0, "the degrees of freedom");
  });
  sections.take(tags::refined_factors, [&](FieldReader& in) {
    if (gaussians.is_low_rank() || gaussians.coefficients || gaussians.structure().diagonal())
      refuse_section(tags::refined_factors);
    gaussians.check();
    for (const std::vector<double>& covariance : gaussians.parameters.covariances) {
      in.expect(covariance.size(), 8);
      Triangle triangle(gaussians.features(), runner);
      for (Index i = 0; i < triangle.order(); ++i) {
        for (Index j = 0; j <= i; ++j) triangle(i, j) = in.real();
      }
      std::optional<Whitener> whitener =
          Whitener::of(std::move(triangle), gaussians.parameters.dropped);
      if (!whitener) refuse_section(tags::refined_factors);
      gaussians.whiteners.push_back(std::move(*whitener));
    }
    gaussians.is_refined = true;
  });
}

void add_statistics_sections(FieldWriter& out, const Statistics& statistics) {
  const Moments& moments = statistics.moments();
  add_section(out, tags::class_sizes, [&](FieldWriter& to) {
    for (std::size_t k = 0; k < moments.classes; ++k) {
      to.real(moments.kish_sizes[k]);
      to.real(moments.clocks.empty() ? 0 : moments.clocks[k].absence);
    }
  });
  const Provenance& from = moments.provenance;
  if (from.adapted)
    add_section(out, tags::adapted, [&](FieldWriter& to) { to.flag(from.whole_numbers); });
  if (moments.has_whole_weights() && !from.imputed && !from.trimmed) return;
  add_section(out, tags::provenance, [&](FieldWriter& to) {
    for (const bool flag : {!moments.has_whole_weights(), from.imputed, from.trimmed, from.unsized})
      to.flag(flag);
  });
}

void take_statistics_sections(Sections& sections, Statistics& statistics) {
  Moments& moments = statistics.moments();
  // Files before format 3 have only the weights. If those leave no degree of freedom, and yet the
  // rows vary, they are proportions of an unknown number of rows, which then counts as ample.
  constexpr double unknown_size = 1e12;
  const bool proportions =
      moments.total_weight() <= static_cast<double>(moments.seen_classes()) &&
      *std::max_element(moments.max_residuals.begin(), moments.max_residuals.end()) > 0;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] > 0)
      moments.kish_sizes[k] = proportions ? unknown_size : std::max(moments.weights[k], 1.0);
  }
  Provenance& provenance = moments.provenance;
  provenance.fractional = provenance.unsized = proportions || !moments.has_whole_weights();
  sections.take(tags::class_sizes, [&](FieldReader& in) {
    provenance = {};
    moments.clocks.resize(moments.classes);
    for (std::size_t k = 0; k < moments.classes; ++k) {
      const double size = moments.kish_sizes[k] = in.real();
      const double absence = moments.clocks[k].absence = in.real();
      check_field(std::isfinite(size) && (moments.weights[k] > 0 ? size > 0.5 : size == 0),
                  "the size of a class");
      check_field(std::isfinite(absence) && absence >= 0, "the absence of a class");
    }
  });
  sections.take(tags::provenance, [&](FieldReader& in) {
    provenance = {in.flag(), in.flag(), in.flag(), in.flag()};
  });
  sections.take(tags::adapted, [&](FieldReader& in) {
    provenance.adapted = true;
    provenance.whole_numbers = in.flag();
  });
}

}  // namespace discriminant::detail
