#pragma once

// A decision's last step: whether the class that its rule chose stands.

#include <cstddef>
#include <cstdint>

#include "score/scorer.hpp"

namespace discriminant::detail {

/// `posterior()` and `distance()` are those of the chosen class, and are called only if needed. A
/// distance that overflows is past any limit.
template <class Posterior, class Distance>
bool is_rejected(const Decision& decision, const Posterior& posterior, const Distance& distance) {
  return (decision.min_posterior && posterior() < *decision.min_posterior) ||
         (decision.max_distance && !(distance() <= *decision.max_distance));
}

/// The same for class k, where `values` are as `choose_row` left them. It overwrites them.
template <class Distance>
bool is_row_rejected(const Scorer& scorer, const Rule& rule, double* values, std::size_t k,
                     const Distance& distance) {
  const auto posterior = [&] {
    if (rule.choice != Choice::cheapest) scorer.kernels.normalize_row(rule, values);
    return values[k];
  };
  return is_rejected(scorer.decision.decision(), posterior, distance);
}

/// Writes the verdicts on rows [first, end), whose tiles of `scorer.map` are `values`. Unlike
/// `Kernels::choose_tiles`, it leaves those as they are, and writes `mark` for a rejected row.
void judge_tiles(const Scorer& scorer, const Table& rows, std::size_t first, std::size_t end,
                 double* values, std::int32_t mark, std::int32_t* chosen);

}  // namespace discriminant::detail
