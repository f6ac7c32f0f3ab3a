#include "file/utf8.hpp"

#include <array>
#include <cstdint>

#include "support/message.hpp"

namespace discriminant::detail {

bool is_utf8(const std::string& text) {
  constexpr std::array<std::uint32_t, 4> least_code = {0, 0x80, 0x800, 0x10000};
  const auto byte = [&](std::size_t i) -> std::uint32_t {
    return static_cast<unsigned char>(text[i]);
  };
  for (std::size_t i = 0; i < text.size();) {
    std::uint32_t code = byte(i++);
    if (code < 0x80) continue;
    if (code < 0xc0 || code >= 0xf8) return false;
    const unsigned more =
        1U + static_cast<unsigned>(code >= 0xe0) + static_cast<unsigned>(code >= 0xf0);
    code &= 0x3fU >> more;
    for (const std::size_t end = i + more; i < end; ++i) {
      if (byte(i) >> 6U != 2) return false;  // as is the zero after the text
      code = (code << 6U) | (byte(i) & 0x3fU);
    }
    if (code < least_code.at(more) || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
      return false;
  }
  return true;
}

void check_utf8(const std::vector<std::string>& names, Subject subject) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    require(is_utf8(names[i]), Cause::argument, "the name of {} is not UTF-8; convert it",
            Argument(subject, i));
  }
}

}  // namespace discriminant::detail
