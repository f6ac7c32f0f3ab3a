// A class of n values, with t_1, t_2, ... of them tied, is ascending in t_1! t_2! ... of its n!
// orders, and descending in as many. That chance is built up one value at a time.

#include <algorithm>
#include <cmath>

#include "discriminant/folds.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

SortCheck::SortCheck(std::size_t features) : features_(features), candidates_(features) {
  for (std::size_t j = 0; j < features; ++j) candidates_[j] = {j, 1};
}

void SortCheck::update(const Table& rows, RowIndices classes, const std::optional<Table>& weights) {
  check_width(rows.columns, features_);
  require(!weights || weights->rows == rows.rows, Cause::shape, "give one weight for each row");
  sequences_.resize(std::max(sequences_.size(), classes.count));
  for (std::size_t i = 0; i < rows.rows && is_open(); ++i) {
    if (!(weight_of(weights, i) > 0)) continue;
    check_class(classes.indices[i], classes.count, i);
    std::vector<Sequence>& own = sequences_[static_cast<std::size_t>(classes.indices[i])];
    own.resize(features_);
    std::size_t kept = 0;
    for (Candidate candidate : candidates_) {
      const double value = value_at(rows, i, candidate.column);
      Sequence& sequence = own[candidate.column];
      if (sequence.length > 0 && value == sequence.last) {
        candidate.chance *= ++sequence.ties / ++sequence.length;
      } else if (!std::isnan(value)) {
        if (sequence.length > 0) {
          const double direction = value > sequence.last ? 1 : -1;
          if (direction == -sequence.direction) continue;
          if (sequence.direction == 0) candidate.chance *= 2;
          sequence.direction = direction;
        }
        sequence.last = value;
        sequence.ties = 1;
        candidate.chance /= ++sequence.length;
      }
      candidates_[kept++] = candidate;
    }
    candidates_.resize(kept);
  }
  if (!is_open()) sequences_ = {};
}

std::optional<std::size_t> SortCheck::sorted_column() const {
  constexpr double level = 1e-6;
  const auto least =
      std::min_element(candidates_.begin(), candidates_.end(),
                       [](const auto& a, const auto& b) { return a.chance < b.chance; });
  if (!is_open() || least->chance * static_cast<double>(features_) >= level) return std::nullopt;
  return least->column;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
