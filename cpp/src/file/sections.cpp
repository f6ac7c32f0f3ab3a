#include "file/sections.hpp"

#include <limits>

namespace discriminant::detail {

Sections::Sections(FieldReader in) {
  while (!in.at_end()) {
    const std::uint64_t tag = in.integer(std::numeric_limits<std::uint32_t>::max());
    const bool skippable = in.flag();
    const bool is_new = sections_.emplace(tag, Section{skippable, in.sized()}).second;
    if (!is_new) refuse_section(tag);
  }
}

void Sections::expect_rest_skippable() const {
  for (const auto& [tag, section] : sections_) {
    require(section.skippable, Cause::file,
            "the model file needs section {}, which is from a newer release; upgrade discriminant",
            tag);
  }
}

}  // namespace discriminant::detail
