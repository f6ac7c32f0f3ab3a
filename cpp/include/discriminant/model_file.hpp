#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// The newest that this release reads. A file is written in the oldest that can hold it.
inline constexpr std::uint64_t format_version = 2;
inline constexpr std::uint64_t max_file_bytes = std::uint64_t{16} << 30;

/// What a .dsc file holds; docs/file-format.md specifies it. It has a model, statistics, or both.
struct ModelFile {
  /// Absent if the statistics could not be solved, as when the rows so far were too few.
  std::optional<Model> model = std::nullopt;
  std::optional<Statistics> statistics = std::nullopt;
  /// How learning resumes.
  Options options = {};
  /// UTF-8, with numbers in decimal. One per class, all distinct, or none.
  std::vector<std::string> labels = {};
  /// UTF-8. One per feature, or none.
  std::vector<std::string> feature_names = {};
  /// For the Python package: JSON that gives the labels' type, among other things.
  std::string metadata = {};
};

/// Throws `InputError` if the parts do not fit together.
std::string to_bytes(const ModelFile& file, const Execution& execution = {});
/// Throws `FormatError`. The bytes need no alignment and are not kept.
ModelFile from_bytes(const void* bytes, std::size_t size, const Execution& execution = {});

// These also throw `std::filesystem::filesystem_error`.

/// Replaces the file at `path` whole, or leaves it as it was.
void save(const ModelFile& file, const std::filesystem::path& path,
          const Execution& execution = {});
ModelFile load(const std::filesystem::path& path, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
