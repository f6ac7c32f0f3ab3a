#include "score/rejection.hpp"

#include <algorithm>
#include <limits>

#include "score/tiles.hpp"

namespace discriminant::detail {

// It reads the very numbers that `Model::score` gives, so a limit taken from those is exact.
void judge_tiles(const Scorer& scorer, const Table& rows, std::size_t first, std::size_t end,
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
  const std::vector<double>& weights = scorer.gaussians->parameters.weights;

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
      const auto distance = [&] {
        return weights[k] > 0 ? distances[at] : std::numeric_limits<double>::quiet_NaN();
      };
      if (is_rejected(decision, [&] { return copy[at]; }, distance)) chosen[i] = mark;
    }
  }
}

}  // namespace discriminant::detail
