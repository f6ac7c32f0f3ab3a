#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/validation.hpp"

namespace discriminant::detail {

/// Draws the labels of a permutation test, such that under the null hypothesis each draw is as
/// likely as the true labels. It permutes units, which are rows, whole groups or whole runs of one
/// label, within blocks.
///
/// Each draw depends only on the seed and its number, so threads may take them in any order. The
/// split and the groups are borrowed.
class Shuffler {
 public:
  struct Draw {
    std::vector<std::int32_t> labels;
    /// Empty if the split's folds still apply.
    std::vector<std::int32_t> folds;
  };

  Shuffler(const FoldSplit& split, std::optional<RowIndices> groups, std::uint64_t seed,
           const Execution& execution);

  /// The number of rows in blocks that hold more than one class. No other label can change.
  [[nodiscard]] std::size_t movable_rows() const { return movable_rows_; }
  /// Whether the units are whole groups, as they are if each group has one class.
  [[nodiscard]] bool swaps_groups() const { return swaps_groups_; }
  /// Whether the units are runs of one label, and how many there are.
  [[nodiscard]] bool swaps_runs() const { return !runs_.indices.empty(); }
  [[nodiscard]] std::size_t runs() const { return runs_.count; }
  /// Whether each draw has folds of its own.
  [[nodiscard]] bool cuts_again() const { return cuts_again_; }

  void shuffle(std::uint64_t number, Draw& draw) const;

 private:
  void plan_cuts(const Execution& execution);
  [[nodiscard]] std::vector<std::int32_t> folds_for(const std::vector<std::int32_t>& labels) const;
  void find_blocks(const std::vector<std::int32_t>& blocks,
                   const std::vector<std::size_t>& unit_rows);

  const FoldSplit& split_;
  std::optional<RowIndices> groups_;
  std::uint64_t seed_;
  bool swaps_groups_ = false;
  bool cuts_again_ = false;
  Folds runs_;
  // Without groups: how the folds are cut again, and the order in which the rows are then taken.
  Dealing dealing_;
  std::vector<std::size_t> cut_order_;
  std::vector<std::int32_t> labels_;  // of the units
  std::vector<std::size_t> order_;    // the units that can move, block by block
  std::vector<std::size_t> ends_;
  std::size_t movable_rows_ = 0;
};

}  // namespace discriminant::detail
