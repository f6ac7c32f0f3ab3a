#include "file/encoding.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>

#include "discriminant/model_file.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are read as they lie in memory");

// As in PNG's signature, the non-text bytes reveal a transfer that strips high bits or converts
// line endings.
constexpr std::string_view magic =
    "\x89"
    "DSC\r\n\x1a\n";

/// Slicing-by-8 tables: table i gives a byte's effect on the CRC when i more bytes follow it.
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
  for_each_chunk(bytes.size(), runner, [&](std::size_t first, std::size_t count) {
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

void add_header_and_checksum(std::string& bytes, std::uint64_t version, TaskRunner& runner) {
  const std::array<std::uint64_t, 2> fields = {version, bytes.size() + checksum_bytes};
  magic.copy(bytes.data(), magic.size());
  std::memcpy(&bytes[magic.size()], fields.data(), sizeof fields);
  const std::uint64_t checksum = checksum_of(bytes, runner);
  bytes.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

void check_header(std::string_view start, std::uint64_t size) {
  if (start.substr(0, magic.size()) != magic.substr(0, start.size())) {
    fail(Cause::file,
         "this is not a model file; give a file written by save, and copy it in binary mode");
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

Body checked_body(std::string_view bytes, TaskRunner& runner) {
  check_header(bytes.substr(0, header_bytes), bytes.size());
  const std::size_t end = bytes.size() - checksum_bytes;
  check_checksum(checksum_of(bytes.substr(0, end), runner), bytes.substr(end));
  return {word_at(bytes, 8), bytes.substr(header_bytes, end - header_bytes)};
}

void FieldWriter::append(const void* from, std::size_t size) {
  size_ += size;
  if (bytes_ == nullptr) return;
  for_each_chunk(size, runner_, [&](std::size_t first, std::size_t count) {
    bytes_->append(static_cast<const char*>(from) + first, count);
  });
}

void FieldReader::reals(double* out, std::size_t count) {
  for_each_chunk(count, *runner_, [&](std::size_t first, std::size_t chunk) {
    std::memcpy(out + first, take(chunk, 8), chunk * 8);
  });
}

std::vector<double> FieldReader::reals(std::size_t count) {
  expect(count, 8);
  auto values = zeros<std::vector<double>>(count, *runner_);
  reals(values.data(), count);
  return values;
}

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

namespace {

bool is_utf8(const std::string& text) {
  constexpr std::array<std::uint32_t, 4> min_code = {0, 0x80, 0x800, 0x10000};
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
      if (byte(i) >> 6U != 2) return false;  // also stops at the terminating zero
      code = (code << 6U) | (byte(i) & 0x3fU);
    }
    if (code < min_code.at(more) || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
      return false;
  }
  return true;
}

}  // namespace

void check_utf8(const std::string& name, const Argument& owner) {
  require(is_utf8(name), Cause::argument, "the name of {} is not UTF-8; convert it", owner);
}

void check_utf8(const std::vector<std::string>& names, Subject subject) {
  for (std::size_t i = 0; i < names.size(); ++i) check_utf8(names[i], {subject, i});
}

void check_labels(const std::vector<std::string>& labels, std::size_t classes) {
  std::vector<std::string_view> sorted(labels.begin(), labels.end());
  std::sort(sorted.begin(), sorted.end());
  const bool distinct = std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end();
  require(labels.empty() || (labels.size() == classes && distinct), Cause::label,
          "there must be a distinct label for each class, or none");
}

}  // namespace discriminant::detail
