#include "file/shrinkage_note.hpp"

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>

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

std::vector<double> take_shrinkages(std::string& metadata, std::size_t count) {
  const std::size_t end = note_start.size() + (count * amount_digits);
  if (metadata.size() < end || metadata.compare(0, note_start.size(), note_start) != 0) return {};
  std::vector<double> shrinkages(count);
  for (std::size_t i = 0; i < count; ++i) {
    const char* first = &metadata[note_start.size() + (i * amount_digits)];
    std::uint64_t bits = 0;
    if (std::from_chars(first, first + amount_digits, bits, 16).ptr != first + amount_digits)
      return {};
    std::memcpy(&shrinkages[i], &bits, sizeof bits);
    if (!(shrinkages[i] >= 0 && shrinkages[i] <= 1)) return {};
  }
  if (std::string_view(metadata).substr(end) == no_more_members) {
    metadata.clear();
  } else if (metadata.compare(end, more_members.size(), more_members) == 0) {
    metadata.replace(0, end + more_members.size(), "{");
  } else {
    return {};
  }
  return shrinkages;
}

}  // namespace discriminant::detail
