#pragma once

// From a row's scores to its prediction: the rule chooses a class (kernels/rule.hpp), and then the
// reject option may withhold it. Every path that can reject a row decides here. Batches without
// rejection call the kernel or the screen directly.

#include <cstddef>
#include <cstdint>

#include "score/scorer.hpp"

namespace discriminant::detail {

/// The class that a rule chooses, before any rejection. May overwrite `values`, which has one entry
/// per class.
std::int32_t choose_row(const Kernels& kernels, const Rule& rule, double* values) noexcept;

/// Whether every class's value is finite, even after multiplying by `Map::headroom`.
bool are_finite(const Scorer& scorer, const double* values);

/// Whether the reject option withholds the chosen class k. `posterior()` and `distance()` give that
/// class's posterior and squared distance, and are called only if needed. A class without rows, or
/// a distance that is not finite, is past any limit on the distance.
template <class Posterior, class Distance>
bool is_rejected(const Scorer& scorer, std::size_t k, const Posterior& posterior,
                 const Distance& distance) {
  const Decision& decision = scorer.decision.decision();
  if (decision.min_posterior && posterior() < *decision.min_posterior) return true;
  return decision.max_distance &&
         !(scorer.gaussians->parameters.weights[k] > 0 && distance() <= *decision.max_distance);
}

/// One row's prediction: the class that `rule` chooses from `values`, or `rejected`. May overwrite
/// `values`. `distance(k)` gives the row's squared distance to class k.
template <class Distance>
std::int32_t decide_row(const Scorer& scorer, const Rule& rule, double* values,
                        const Distance& distance) {
  const std::int32_t chosen = choose_row(scorer.kernels, rule, values);
  if (!scorer.rejects) return chosen;
  const auto k = static_cast<std::size_t>(chosen);
  const auto posterior = [&] {
    // To compare expected costs, `choose_row` has already turned the values into posteriors.
    if (rule.choice != Choice::cheapest) scorer.kernels.normalize_row(rule, values);
    return values[k];
  };
  return is_rejected(scorer, k, posterior, [&] { return distance(k); }) ? rejected : chosen;
}

/// The same for rows [first, end), given their tiles of `scorer.map` in `values`. It writes `mark`
/// for a rejected row. Unlike `Kernels::choose_tiles`, it leaves `values` unchanged.
void decide_tiles(const Scorer& scorer, const Table& rows, std::size_t first, std::size_t end,
                  double* values, std::int32_t mark, std::int32_t* chosen);

}  // namespace discriminant::detail
