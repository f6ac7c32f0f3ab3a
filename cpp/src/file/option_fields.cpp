#include "file/option_fields.hpp"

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

// It has a section only if it is set.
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

void take_sections(Sections& sections, Options& options, std::uint64_t first_tag) {
  for_each_option(options, [&](const OptionTraits& traits, auto& value) {
    if (traits.section == 0) return;
    sections.take(first_tag + traits.section, [&](FieldReader& in) { read(in, value); });
  });
}

}  // namespace

void write_options(FieldWriter& out, const Options& options) {
  out.integer(static_cast<std::uint64_t>(options.kind));
  for_each_option(options, [&](const OptionTraits& traits, const auto& value) {
    if (traits.section == 0) write(out, value);
  });
}

Options read_options(FieldReader& in) {
  Options options{static_cast<Kind>(in.integer(static_cast<std::uint64_t>(Kind::naive_qda)))};
  for_each_option(options, [&](const OptionTraits& traits, auto& value) {
    if (traits.section == 0) read(in, value);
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

void take_option_sections(Sections& sections, Options& options) {
  take_sections(sections, options, 0);
}

void add_decision_sections(FieldWriter& out, const Decision& decision) {
  add_sections(out, {{}, decision}, tags::in_force);
}

void take_decision_sections(Sections& sections, Decision& decision) {
  Options options{{}, decision};
  take_sections(sections, options, tags::in_force);
  decision = options.decision;
}

}  // namespace discriminant::detail
