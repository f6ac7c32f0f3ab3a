#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/errors.hpp"
#include "discriminant/roc.hpp"
#include "support/message.hpp"

namespace discriminant::detail {

using CellWeights = std::array<double, Sampling::cells>;

inline void add_to_cells(CellWeights& cells, std::size_t truth, std::size_t predicted,
                         std::size_t positive, double weight) {
  cells[(truth == positive ? 2U : 0U) + (predicted == positive ? 1U : 0U)] += weight;
  cells[truth == predicted ? Sampling::right : Sampling::wrong] += weight;
}

/// The entry for a row's group, in a list that grows as groups appear.
template <class Entry>
Entry& entry_of_group(std::vector<Entry>& entries, const std::int32_t* groups, std::size_t row) {
  if (groups[row] < 0) fail(Cause::label, "{} has a negative group index", row_named(row));
  const auto group = static_cast<std::size_t>(groups[row]);
  if (group >= entries.size()) entries.resize(group + 1);
  return entries[group];
}

/// Fills in the curve's `sampling` and `over_groups`.
void add_sampling(RocCurve& curve, const Outcomes& outcomes, const Execution& execution);

/// For classes with these totals of whole weights and these Kish sizes: a warning if the weights
/// look chosen to balance the classes, and so are not the frequencies that they count as.
std::optional<Warning> balance_warning(const std::vector<double>& totals,
                                       const std::vector<double>& kish_sizes);
/// The same, if the sampling shows that the weights are whole.
std::optional<Warning> whole_weight_warning(const std::vector<double>& totals,
                                            const Sampling& sampling);

}  // namespace discriminant::detail
