#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "discriminant/validation.hpp"

namespace discriminant::detail {

/// Throws `InputError` unless each row has an index in range, and any weights are valid.
void check_rows(RowIndices indices, std::size_t rows, const std::optional<Table>& weights);

/// Some of a table's rows, as a table.
struct Piece {
  Table cells;
  std::size_t first = 0;
  const std::size_t* picks = nullptr;  ///< null if the rows follow each other from `first` on

  [[nodiscard]] std::size_t row(std::size_t i) const {
    return picks != nullptr ? picks[i] : first + i;
  }
};

/// Borrowed rows, listed fold by fold.
class RowsByFold {
 public:
  explicit RowsByFold(const FoldSplit& split);

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const std::optional<Table>& weights() const { return weights_; }
  [[nodiscard]] std::size_t folds() const { return starts_.size() - 1; }
  [[nodiscard]] const std::vector<double>& epsilons() const { return epsilons_; }
  /// Each row's weight in the fit that tests this fold.
  [[nodiscard]] std::vector<double> weights_without(std::size_t fold) const;

  // These take the folds [begin, end).

  [[nodiscard]] bool has_rows(std::size_t begin, std::size_t end) const {
    return starts_[begin] < starts_[end];
  }
  /// Long stretches of rows are read in place, and the others are copied `least_bytes` at a time.
  /// A `NotFiniteError` of a piece is rethrown with the row's own number.
  void for_each_piece(std::size_t begin, std::size_t end, double least_bytes,
                      const Execution& execution,
                      const std::function<void(const Piece&)>& visit) const;
  [[nodiscard]] Statistics gather(std::size_t begin, std::size_t end, RowIndices classes,
                                  Scatter scatter, const Execution& execution) const;

 private:
  struct Stretch {
    std::size_t first;
    std::size_t count;
  };

  Table table_;
  std::optional<Table> weights_;
  std::vector<double> epsilons_;
  std::vector<Stretch> stretches_;
  std::vector<std::size_t> starts_;  // of each fold's stretches, and then their end
};

}  // namespace discriminant::detail
