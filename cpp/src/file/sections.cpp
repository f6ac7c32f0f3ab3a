#include "file/sections.hpp"

#include <limits>

namespace discriminant::detail {

Sections::Sections(FieldReader in) {
  while (!in.at_end()) {
    const std::uint64_t tag = in.integer(std::numeric_limits<std::uint32_t>::max());
    const bool skippable = in.flag();
    const bool is_new = sections_.emplace(tag, Section{skippable, in.sized()}).second;
    require<errors::misplaced_section>(is_new, tag);
  }
}

void Sections::expect_rest_skippable() const {
  for (const auto& [tag, section] : sections_) {
    require<errors::unknown_section>(section.skippable, tag);
  }
}

}  // namespace discriminant::detail
