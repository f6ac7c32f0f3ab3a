#pragma once

// The tagged sections that follow the fields of format 1.

#include <cstdint>
#include <map>

#include "file/fields.hpp"

namespace discriminant::detail {

/// The tags, apart from those of options, which `for_each_option` gives.
namespace tags {
inline constexpr std::uint64_t rows = 1;
inline constexpr std::uint64_t low_rank_model = 2;
inline constexpr std::uint64_t held_statistics = 3;
inline constexpr std::uint64_t shrinkages = 4;
inline constexpr std::uint64_t outliers = 5;
/// Added to an option's tag where it is of the model's decision in force.
inline constexpr std::uint64_t in_force = 1000;
}  // namespace tags

/// Appends a section that no reader may skip, whose content `write(out)` gives.
template <class Write>
void add_section(FieldWriter& out, std::uint64_t tag, const Write& write) {
  out.integer(tag);
  out.flag(false);
  out.sized([&] { write(out); });
}

class Sections {
 public:
  /// Reads to the end of the body.
  explicit Sections(FieldReader in);

  /// Calls `read(in)` with a section's content, all of which it must use, if there is one.
  template <class Read>
  void take(std::uint64_t tag, const Read& read) {
    const auto found = sections_.find(tag);
    if (found == sections_.end()) return;
    FieldReader in = found->second.content;
    sections_.erase(found);
    read(in);
    in.expect_end();
  }

  /// Throws `FormatError` if one that was not taken may not be skipped.
  void expect_rest_skippable() const;

 private:
  struct Section {
    bool skippable;
    FieldReader content;
  };
  std::map<std::uint64_t, Section> sections_;
};

}  // namespace discriminant::detail
