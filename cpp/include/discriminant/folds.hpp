#pragma once

// Assigns rows to the folds of a cross-validation. No assignment depends on how the classes are
// numbered. Rows of weight 0 are not counted, so they do not affect the folds of the other rows.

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

/// How each class's rows are spread over the folds.
struct Dealing {
  enum class Order {
    /// One contiguous run per fold, which keeps neighbouring rows of a recording together.
    runs,
    /// The first row to one fold, the second to the next, and so on.
    in_turn,
    shuffled,
  };
  Order order = Order::runs;
  std::uint64_t seed = 0;  ///< for `shuffled`
};

/// Stratified k-fold. The parts of a class differ in length by at most one row, and so do the whole
/// folds. Runs are the folds of scikit-learn's `StratifiedKFold`.
Folds stratified_folds(RowIndices classes, std::size_t rows, std::size_t count = default_folds,
                       const std::optional<Table>& weights = std::nullopt, Dealing dealing = {});

/// Finds a column by which a table is sorted within every class. Runs of such a table would each be
/// tested outside the range of their training rows, so its rows should be dealt in turn.
class SortCheck {
 public:
  explicit SortCheck(std::size_t features);

  /// False once no column can be sorted any more, so that later rows need not be given.
  [[nodiscard]] bool is_open() const { return !candidates_.empty(); }
  /// Takes the next rows. The number of classes may grow from call to call. NaN is skipped.
  void update(const Table& rows, RowIndices classes,
              const std::optional<Table>& weights = std::nullopt);
  /// The column whose order is least likely by chance, if chance would give some column that much
  /// order less than once in a million tables.
  [[nodiscard]] std::optional<std::size_t> sorted_column() const;

 private:
  /// One class's values so far in one column.
  struct Sequence {
    double last = 0;
    double length = 0;
    double ties = 0;       // the values that equal `last`
    double direction = 0;  // 1 or -1 once two values have differed
  };
  struct Candidate {
    std::size_t column;
    double chance;  // that a shuffle within the classes would leave them all monotonic
  };

  std::size_t features_;
  std::vector<Candidate> candidates_;
  std::vector<std::vector<Sequence>> sequences_;  // for each class that has rows, one per feature
};

/// Keeps each group in one fold. Without a count, each group is a fold. With one, the groups are
/// taken from the largest down, or in random order given a seed, and each joins the fold that has
/// least of its classes.
Folds group_folds(RowIndices groups, RowIndices classes, std::size_t rows,
                  std::optional<std::size_t> count = std::nullopt,
                  const std::optional<Table>& weights = std::nullopt,
                  std::optional<std::uint64_t> seed = std::nullopt);

/// Throws `InputError` if the rows of some group lie in two folds.
void check_groups(RowIndices groups, const std::int32_t* folds, std::size_t rows,
                  const std::optional<Table>& weights = std::nullopt);

// The same assignments for data in parts. They need only row counts, which a first pass gives.

/// For each index, the number of rows of positive weight that have it.
std::vector<std::size_t> count_rows(RowIndices keys, std::size_t rows,
                                    const std::optional<Table>& weights = std::nullopt);

/// Throws `InputError` unless this many rows with weight can be cut into that many folds.
void check_fold_count(std::size_t count, std::size_t rows);

/// The indices that have rows of positive weight, in the order of their first such row.
std::vector<std::size_t> order_of_appearance(RowIndices keys, std::size_t rows,
                                             const std::optional<Table>& weights = std::nullopt);

/// What the folds of one part depend on.
struct RowCounts {
  /// Each class's number of rows in all the parts.
  std::vector<std::size_t> total;
  /// Its number in the parts before this one.
  std::vector<std::size_t> earlier;
  /// The `order_of_appearance` of the classes in the whole data.
  std::vector<std::size_t> order;
};

/// The folds of one part's rows.
Folds stratified_folds(const std::int32_t* classes, std::size_t rows, std::size_t count,
                       const std::optional<Table>& weights, const RowCounts& counts,
                       Dealing dealing);

/// The number of rows of positive weight that a group has of a class.
struct GroupShare {
  std::size_t group;
  std::size_t class_index;
  std::size_t rows;
};

/// Those that are not 0, sorted by group and then by class.
std::vector<GroupShare> count_group_rows(RowIndices groups, RowIndices classes, std::size_t rows,
                                         const std::optional<Table>& weights = std::nullopt);

/// The fold of each group, given its number of rows. With a `count`, `shares` must list the rows of
/// all the parts, in any order.
Folds folds_of_groups(const std::vector<std::size_t>& group_rows, std::optional<std::size_t> count,
                      const std::vector<GroupShare>& shares,
                      std::optional<std::uint64_t> seed = std::nullopt);

/// Renumbers folds that the caller assigned, so that no fold is empty. `fold_rows` has each fold's
/// number of rows of positive weight.
Folds renumbered_folds(const std::vector<std::size_t>& fold_rows);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
