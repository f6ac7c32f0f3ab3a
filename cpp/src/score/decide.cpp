#include "score/decide.hpp"

#include <algorithm>
#include <limits>

#include "kernels/rule.hpp"
#include "score/tiles.hpp"

namespace discriminant::detail {

bool are_finite(const Scorer& scorer, const double* values) {
  double zero_if_finite = 0;
  for (std::size_t k = 0; k < scorer.rule.classes; ++k)
    zero_if_finite += values[k] * scorer.map.headroom * 0.0;
  return zero_if_finite == 0;
}

std::int32_t choose_row(const Kernels& kernels, const Rule& rule, double* values) noexcept {
  if (rule.choice == Choice::cheapest) kernels.normalize_row(rule, values);
  const auto value = [values](std::size_t k) { return values[k]; };
  return static_cast<std::int32_t>(choose<double, std::int64_t>(rule, value));
}

// It compares exactly the numbers that `Model::score` returns, so a limit taken from those is met
// exactly.
void decide_tiles(const Scorer& scorer, const Table& rows, std::size_t first, std::size_t end,
                  double* values, std::int32_t mark, std::int32_t* chosen) {
  const Kernels& kernels = scorer.kernels;
  const Decision& decision = scorer.decision.decision();
  const std::size_t height = kernels.tile_rows;
  const std::size_t tile = scorer.rule.classes * height;
  const bool normalizes = scorer.rule.choice == Choice::cheapest;
  const bool copies = normalizes || decision.min_posterior;
  const bool measures = decision.max_distance && scorer.map.shape == Shape::linear;
  const Map& distance_map = scorer.distances.map();
  Buffer copy(copies ? tile : 0);
  Buffer measured(measures ? tile + (scratch_entries(distance_map) * height) : 0);
  for (; first < end; first += height, values += tile, chosen += height) {
    std::copy_n(values, copy.size(), copy.data());
    kernels.choose_tiles(scorer.rule, 1, copies ? copy.data() : values, chosen);
    if (!decision.rejects()) continue;
    if (copies && !normalizes)
      kernels.normalize_tile(scorer.rule, Normalized::posterior, copy.data());
    if (measures)
      kernels.evaluate_tiles(distance_map, rows, first, 1, &measured[tile], measured.data());
    const double* distances = measures ? measured.data() : values;
    for (std::size_t i = 0; i < std::min(height, end - first); ++i) {
      const auto k = static_cast<std::size_t>(chosen[i]);
      const std::size_t at = (k * height) + i;
      if (is_rejected(scorer, k, [&] { return copy[at]; }, [&] { return distances[at]; }))
        chosen[i] = mark;
    }
  }
}

}  // namespace discriminant::detail
