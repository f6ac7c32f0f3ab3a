#pragma once

// Options and decisions in a model file. Those that format 1 lacks have a section each, unless they
// are at their defaults.

#include "discriminant/options.hpp"
#include "file/sections.hpp"

namespace discriminant::detail {

void write_options(FieldWriter& out, const Options& options);
Options read_options(FieldReader& in);
void write_decision(FieldWriter& out, const Decision& decision);
Decision read_decision(FieldReader& in);

void add_option_sections(FieldWriter& out, const Options& options);
void take_option_sections(Sections& sections, Options& options);
void add_decision_sections(FieldWriter& out, const Decision& decision);
void take_decision_sections(Sections& sections, Decision& decision);

}  // namespace discriminant::detail
