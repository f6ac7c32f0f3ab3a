#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace discriminant::detail {

/// Shuffles borrowed labels within cells of rows. Each shuffle depends on the seed and its number
/// alone, so threads may take them in any order.
class Shuffler {
 public:
  /// Each row has a cell, from 0.
  Shuffler(const std::int32_t* labels, const std::int32_t* cells, std::size_t rows,
           std::uint64_t seed);

  /// Whether some cell has two classes.
  [[nodiscard]] bool can_move() const { return !ends_.empty(); }
  void shuffle(std::uint64_t number, std::vector<std::int32_t>& out) const;

 private:
  const std::int32_t* labels_;
  std::size_t rows_;
  std::uint64_t seed_;
  std::vector<std::size_t> order_;  // the rows of those cells, cell by cell
  std::vector<std::size_t> ends_;
};

}  // namespace discriminant::detail
