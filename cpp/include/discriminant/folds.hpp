#pragma once

// Assigns rows to the folds of a cross-validation. Nothing is shuffled. Rows of weight 0 are not
// counted, so the other rows get the folds that they would get alone.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

inline constexpr std::size_t default_folds = 5;

/// A borrowed index for each row, such as its class, group or fold. Each is below `count`.
struct RowIndices {
  const std::int32_t* indices = nullptr;
  std::size_t count = 0;
};

/// A fold for each row, or for each group.
struct Folds {
  std::vector<std::int32_t> indices;
  std::size_t count = 0;

  [[nodiscard]] RowIndices view() const { return {indices.data(), count}; }
};

/// Cuts each class's rows, in their order, into one run for each fold. The runs of a class differ
/// in length by at most one row, and so do the folds.
Folds stratified_folds(RowIndices classes, std::size_t rows, std::size_t count = default_folds,
                       const std::optional<Table>& weights = std::nullopt);

/// Keeps each group in one fold. Without a count, each group is a fold. With one, the groups are
/// taken from the largest down, and each joins the fold that has the fewest rows.
Folds group_folds(RowIndices groups, std::size_t rows,
                  std::optional<std::size_t> count = std::nullopt,
                  const std::optional<Table>& weights = std::nullopt);

/// Throws `InputError` if the rows of some group lie in two folds.
void check_groups(RowIndices groups, const std::int32_t* folds, std::size_t rows,
                  const std::optional<Table>& weights = std::nullopt);

// The same rules for data in parts, which need only the counts of a first pass.

/// How many rows of positive weight have each index.
std::vector<std::size_t> count_rows(RowIndices keys, std::size_t rows,
                                    const std::optional<Table>& weights = std::nullopt);

/// Throws `InputError` unless this many rows with weight can be cut into that many folds.
void check_fold_count(std::size_t count, std::size_t rows);

/// The folds of one part's rows. `class_rows` counts all the parts, and `earlier_rows` those before
/// this one.
Folds stratified_folds(const std::int32_t* classes, std::size_t rows, std::size_t count,
                       const std::optional<Table>& weights,
                       const std::vector<std::size_t>& class_rows,
                       const std::vector<std::size_t>& earlier_rows);

/// The fold of each group, given its number of rows.
Folds folds_of_groups(const std::vector<std::size_t>& group_rows, std::optional<std::size_t> count);

/// Renumbers the caller's own folds, given the rows in each, so that none is without weight.
Folds renumbered_folds(const std::vector<std::size_t>& fold_rows);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
