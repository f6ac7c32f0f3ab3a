#pragma once

// The header and checksum around a model file's body.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/task_runner.hpp"

namespace discriminant::detail {

inline constexpr std::size_t header_bytes = 24;
inline constexpr std::size_t checksum_bytes = 8;

/// CRC-32, as in zlib, continued from that of the bytes before.
std::uint32_t crc32(std::string_view bytes, std::uint32_t earlier = 0);

/// Fills in the first `header_bytes` and appends the checksum.
void seal(std::string& bytes, std::uint64_t version, TaskRunner& runner);

// These throw `FormatError`.

/// Judges a file by its size and its first `header_bytes`, or all its bytes if it has fewer.
void check_header(std::string_view start, std::uint64_t size);
void check_checksum(std::uint32_t computed, std::string_view stored);

struct Body {
  std::uint64_t version;
  std::string_view bytes;
};
/// Of a whole file.
Body unseal(std::string_view bytes, TaskRunner& runner);

}  // namespace discriminant::detail
