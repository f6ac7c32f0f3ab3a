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

/// A subset of a table's rows, as a table. `row(i)` is the original index of its row i.
struct RowChunk {
  Table values;
  std::size_t first = 0;
  const std::size_t* indices = nullptr;  ///< null if the rows are consecutive from `first`

  [[nodiscard]] std::size_t row(std::size_t i) const {
    return indices != nullptr ? indices[i] : first + i;
  }
};

/// An index from each fold to its rows, which are borrowed.
class RowsByFold {
 public:
  explicit RowsByFold(const FoldSplit& split);

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const std::optional<Table>& weights() const { return weights_; }
  [[nodiscard]] std::size_t folds() const { return starts_.size() - 1; }
  [[nodiscard]] const std::vector<double>& epsilons() const { return epsilons_; }
  /// The training weights for this fold's model: 0 for the fold's rows, and their own for the
  /// others.
  [[nodiscard]] std::vector<double> weights_without(std::size_t fold) const;

  // These take the folds [begin, end).

  [[nodiscard]] bool has_rows(std::size_t begin, std::size_t end) const {
    return starts_[begin] < starts_[end];
  }
  /// Visits the rows in chunks. Long runs of consecutive rows are read in place, and scattered rows
  /// are copied into chunks of at least `min_bytes`. A `NotFiniteError` from `visit` is rethrown
  /// with the row's index in the whole table.
  void visit_chunks(std::size_t begin, std::size_t end, double min_bytes,
                    const Execution& execution,
                    const std::function<void(const RowChunk&)>& visit) const;
  [[nodiscard]] Statistics gather(std::size_t begin, std::size_t end, RowIndices classes,
                                  Scatter scatter, const Execution& execution) const;

 private:
  struct Run {
    std::size_t first;
    std::size_t count;
  };

  Table table_;
  std::optional<Table> weights_;
  std::vector<double> epsilons_;
  std::vector<Run> runs_;
  std::vector<std::size_t> starts_;  // each fold's first index in `runs_`, then the end
};

}  // namespace discriminant::detail
