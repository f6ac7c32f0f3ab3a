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

/// The format version that this release writes. It reads all earlier versions too.
inline constexpr std::uint64_t format_version = 3;
inline constexpr std::uint64_t max_file_bytes = std::uint64_t{16} << 30;

/// The rows that a robust fit left out.
struct Outliers {
  /// How many rows the fit was given.
  std::size_t rows = 0;
  /// The indices of the outliers, ascending.
  std::vector<std::size_t> positions = {};
};

/// What a .dsc file holds; docs/file-format.md specifies it. It has a model, statistics, or both.
struct ModelFile {
  /// Absent if the statistics could not be solved, as when the rows so far were too few.
  std::optional<Model> model = std::nullopt;
  std::optional<Statistics> statistics = std::nullopt;
  /// The options with which learning resumes from the statistics.
  Options options = {};
  /// UTF-8, with numbers in decimal. One per class, all distinct, or none.
  std::vector<std::string> labels = {};
  /// UTF-8. One per feature, or none.
  std::vector<std::string> feature_names = {};
  /// For the Python package: JSON with the types of the labels, and its own settings.
  std::string metadata = {};
  /// Set if the model's fit was robust. It is not saved without a model.
  std::optional<Outliers> outliers = std::nullopt;
  /// Consent to write a model or statistics from which the training rows can be recovered. Without
  /// it, a linear model that `reveals_rows` is written as its coefficients, and anything else that
  /// does is refused. It is not itself stored.
  bool reveal_rows = false;
};

/// Whether these give back their rows, by the rule of `Model::reveals_rows`. A row that is repeated
/// counts once.
bool reveals_rows(const Statistics& statistics, const Execution& execution = {});
/// A fit counts each copy of a repeated row, as finding the copies would slow it. This gives the
/// same model, whose `reveals_rows` counts them once. The statistics must be the model's.
Model allowing_for_repeats(const Model& model, const Statistics& statistics,
                           const Execution& execution = {});

/// The same file, in which class k is the former class `order[k]`. The file must have labels.
ModelFile with_class_order(ModelFile file, const std::vector<std::size_t>& order);

/// Throws `InputError` if the members of `file` are inconsistent with each other, or need
/// `reveal_rows`.
std::string to_bytes(const ModelFile& file, const Execution& execution = {});
/// Throws `FormatError`. The bytes need no alignment and are not kept.
ModelFile from_bytes(const void* bytes, std::size_t size, const Execution& execution = {});

// These also throw `std::filesystem::filesystem_error`.

/// Replaces the file at `path` atomically, or leaves it unchanged.
void save(const ModelFile& file, const std::filesystem::path& path,
          const Execution& execution = {});
ModelFile load(const std::filesystem::path& path, const Execution& execution = {});

/// The last step of `save`, for use with other outputs: atomically renames the finished temporary
/// file `draft` to `target`. On Windows it waits up to two seconds for readers to close the target.
void replace_file(const std::filesystem::path& draft, const std::filesystem::path& target);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
