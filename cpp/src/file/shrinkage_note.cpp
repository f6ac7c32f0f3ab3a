#include "file/shrinkage_note.hpp"

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

constexpr std::string_view note_start = R"({"shrinkage": ")";
constexpr std::string_view more_members = R"(", )";
constexpr std::string_view no_more_members = R"("})";
/// An amount is its bits in hexadecimal, which are exact and the same in every locale.
constexpr std::size_t amount_digits = 16;

}  // namespace

std::string with_shrinkages(const std::string& metadata, const std::vector<double>& shrinkages) {
  if (shrinkages.empty() || (!metadata.empty() && metadata.compare(0, 2, R"({")") != 0)) {
    return metadata;
  }
  std::string noted(note_start);
  for (const double amount : shrinkages) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &amount, sizeof bits);
    for (std::size_t i = amount_digits; i-- > 0;)
      noted += "0123456789abcdef"[(bits >> (4 * i)) & 15U];
  }
  if (metadata.empty()) return noted.append(no_more_members);
  return noted.append(more_members).append(metadata, 1);
}

std::vector<double> take_shrinkages(std::string& metadata) {
  std::vector<double> shrinkages;
  if (metadata.compare(0, note_start.size(), note_start) != 0) return shrinkages;
  std::string_view rest = std::string_view(metadata).substr(note_start.size());
  for (; rest.size() > amount_digits && rest[0] != '"'; rest.remove_prefix(amount_digits)) {
    std::uint64_t bits = 0;
    const char* first = &rest.front();
    const bool whole =
        std::from_chars(first, first + amount_digits, bits, 16).ptr == first + amount_digits;
    double& amount = shrinkages.emplace_back();
    std::memcpy(&amount, &bits, sizeof bits);
    require<errors::field_range>(whole && amount >= 0 && amount <= 1, "a shrinkage");
  }
  if (rest == no_more_members) {
    metadata.clear();
  } else {
    require<errors::field_range>(rest.substr(0, more_members.size()) == more_members,
                                 "a shrinkage");
    metadata = "{" + std::string(rest.substr(more_members.size()));
  }
  return shrinkages;
}

}  // namespace discriminant::detail
