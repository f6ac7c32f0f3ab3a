#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace discriminant::detail {

/// Shuffles borrowed labels within blocks of rows, such as folds or groups. Each shuffle depends on
/// the seed and its number alone, so threads may take them in any order.
class Shuffler {
 public:
  /// Each row has a block, from 0.
  Shuffler(const std::int32_t* labels, const std::int32_t* blocks, std::size_t rows,
           std::uint64_t seed);

  /// The rows of the blocks that hold several classes. No other label can move.
  [[nodiscard]] std::size_t movable_rows() const { return order_.size(); }
  void shuffle(std::uint64_t number, std::vector<std::int32_t>& out) const;

 private:
  const std::int32_t* labels_;
  std::size_t rows_;
  std::uint64_t seed_;
  std::vector<std::size_t> order_;  // the rows of those blocks, block by block
  std::vector<std::size_t> ends_;
};

}  // namespace discriminant::detail
