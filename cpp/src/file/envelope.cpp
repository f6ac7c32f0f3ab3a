#include "file/envelope.hpp"

#include <array>
#include <cstring>

#include "discriminant/model_file.hpp"
#include "support/message.hpp"
#include "support/pieces.hpp"

namespace discriminant::detail {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read as they lie in memory");

// As in PNG, the odd bytes expose a transfer that strips high bits or changes line ends.
constexpr std::string_view magic =
    "\x89"
    "DSC\r\n\x1a\n";

/// Table i gives a byte's effect on the checksum when i more bytes follow it.
constexpr auto crc_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0xedb88320U);
      table[byte] = crc;
    }
  }
  return tables;
}();

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

std::uint32_t checksum_of(std::string_view bytes, TaskRunner& runner) {
  std::uint32_t crc = 0;
  in_pieces(bytes.size(), runner, [&](std::size_t first, std::size_t count) {
    crc = crc32(bytes.substr(first, count), crc);
  });
  return crc;
}

}  // namespace

std::uint32_t crc32(std::string_view bytes, std::uint32_t earlier) {
  std::uint32_t crc = ~earlier;
  std::size_t at = 0;
  for (; at + 8 <= bytes.size(); at += 8) {
    const std::uint64_t word = word_at(bytes, at) ^ crc;
    crc = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) crc ^= crc_tables[7 - i][(word >> (8 * i)) & 255U];
  }
  for (; at < bytes.size(); ++at) {
    crc = (crc >> 8U) ^ crc_tables[0][(crc ^ static_cast<unsigned char>(bytes[at])) & 255U];
  }
  return ~crc;
}

void seal(std::string& bytes, std::uint64_t version, TaskRunner& runner) {
  const std::array<std::uint64_t, 2> fields = {version, bytes.size() + checksum_bytes};
  magic.copy(bytes.data(), magic.size());
  std::memcpy(&bytes[magic.size()], fields.data(), sizeof fields);
  const std::uint64_t checksum = checksum_of(bytes, runner);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

void check_header(std::string_view start, std::uint64_t size) {
  if (start.substr(0, magic.size()) != magic.substr(0, start.size())) {
    fail(Cause::file, "this is not a model file; give one that save wrote, copied as binary");
  }
  if (size < header_bytes + checksum_bytes || start.size() < header_bytes) {
    fail(Cause::file, "the model file is truncated at {} bytes; copy it again", size);
  }
  const std::uint64_t version = word_at(start, 8);
  const std::uint64_t stated = word_at(start, 16);
  if (version == 0) fail(Cause::file, "the model file is damaged: it has no format version");
  if (version > format_version)
    fail(Cause::file,
         "the model file has the newer format version {}, and this release reads up to {}; upgrade "
         "discriminant",
         version, format_version);
  if (size > max_file_bytes)
    fail(Cause::file, "the model file is past the limit of {} GiB", max_file_bytes >> 30U);
  if (stated != size) {
    fail(Cause::file, "the model file is {}: it has {} bytes and should have {}; copy it again",
         stated > size ? "truncated" : "oversized", size, stated);
  }
}

void check_checksum(std::uint32_t computed, std::string_view stored) {
  if (stored.size() == checksum_bytes && word_at(stored, 0) == computed) return;
  fail(Cause::file, "the model file is damaged: its checksum does not match; copy it again");
}

Body unseal(std::string_view bytes, TaskRunner& runner) {
  check_header(bytes.substr(0, header_bytes), bytes.size());
  const std::size_t end = bytes.size() - checksum_bytes;
  check_checksum(checksum_of(bytes.substr(0, end), runner), bytes.substr(end));
  return {word_at(bytes, 8), bytes.substr(header_bytes, end - header_bytes)};
}

}  // namespace discriminant::detail
