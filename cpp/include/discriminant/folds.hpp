#pragma once

// Assigns rows to the folds of a cross-validation, without shuffling. Rows of weight 0 are not
// counted, so they do not affect the folds of the other rows.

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

/// Stratified k-fold: splits each class's rows, in their order, into one contiguous run per fold.
/// The runs of a class differ in length by at most one row, and so do the whole folds.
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

// The same assignments for data in parts. They need only row counts, which a first pass gives.

/// For each index, the number of rows of positive weight that have it.
std::vector<std::size_t> count_rows(RowIndices keys, std::size_t rows,
                                    const std::optional<Table>& weights = std::nullopt);

/// Throws `InputError` unless this many rows with weight can be cut into that many folds.
void check_fold_count(std::size_t count, std::size_t rows);

/// The folds of one part's rows. `class_rows` has each class's number of rows in all the parts, and
/// `earlier_rows` its number in the parts before this one.
Folds stratified_folds(const std::int32_t* classes, std::size_t rows, std::size_t count,
                       const std::optional<Table>& weights,
                       const std::vector<std::size_t>& class_rows,
                       const std::vector<std::size_t>& earlier_rows);

/// The fold of each group, given its number of rows.
Folds folds_of_groups(const std::vector<std::size_t>& group_rows, std::optional<std::size_t> count);

/// Renumbers folds that the caller assigned, so that no fold is empty. `fold_rows` has each fold's
/// number of rows of positive weight.
Folds renumbered_folds(const std::vector<std::size_t>& fold_rows);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
