#include "resample/losses.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "resample/held_out.hpp"
#include "score/tiles.hpp"
#include "support/buffer.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Tiles of log posteriors, up to a term for each row, and the kernels' work on them.
class DecisionTiles {
 public:
  DecisionTiles(const Decisions& decisions, double scale)
      : decisions_(decisions),
        zeros_(decisions.classes),
        rule_{decisions.classes, scale, zeros_.data(), Choice::highest, 0, nullptr},
        task_rows_(std::max<std::size_t>(2048 / decisions.classes, 1) * most_tile_rows) {}

  [[nodiscard]] std::size_t tasks() const {
    return (decisions_.rows + task_rows_ - 1) / task_rows_;
  }

  /// Calls `visit(first, count, tile)` for a task's rows.
  template <class Visit>
  void for_each(std::size_t task, const Visit& visit) const {
    const std::size_t height = kernels().tile_rows;
    const std::size_t classes = decisions_.classes;
    const std::size_t end = std::min(decisions_.rows, (task + 1) * task_rows_);
    Buffer tile(classes * height);
    for (std::size_t first = task * task_rows_; first < end; first += height) {
      const std::size_t count = std::min(height, end - first);
      const double* row = decisions_.values + (first * decision_columns(classes));
      for (std::size_t i = 0; i < count && classes == 2; ++i) {
        tile[i] = std::min(-row[i], 0.0);
        tile[height + i] = std::min(row[i], 0.0);
      }
      for (std::size_t i = 0; i < count && classes > 2; ++i) {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < classes; ++k) tile[(k * height) + i] = *row++;
      }
      visit(first, count, tile);
    }
  }

  void normalize(Normalized form, Buffer& tile) const {
    kernels().normalize_tile(rule_, form, tile.data());
  }

 private:
  Decisions decisions_;
  std::vector<double> zeros_;
  Rule rule_;
  std::size_t task_rows_;
};

using Lanes = std::array<double, most_tile_rows>;

/// For each row of a tile, sums over the classes but its own. A class's lead is its scaled score
/// less that of the row's class.
struct Rivals {
  Lanes posteriors{};
  Lanes squares{};
  Lanes leads{};          // times the posteriors
  Lanes squared_leads{};  // likewise
  Lanes greatest{};       // posterior
  Lanes greatest_lead{};
};

Rivals rivals_in(const Buffer& scores, const Buffer& posteriors, const Lanes& own, double scale) {
  const std::size_t height = kernels().tile_rows;
  constexpr double least_lead = -1e3;  // the posterior is 0 there, and stays so in a product
  Rivals sums;
  for (std::size_t at = 0; at < scores.size(); at += height) {
    for (std::size_t i = 0; i < height; ++i) {
      const double posterior = posteriors[at + i];
      const double lead = std::max(least_lead, (scores[at + i] - own[i]) * scale);
      sums.posteriors[i] += posterior;
      sums.squares[i] += posterior * posterior;
      sums.leads[i] += posterior * lead;
      sums.squared_leads[i] += posterior * lead * lead;
      sums.greatest[i] = std::max(sums.greatest[i], posterior);
      sums.greatest_lead[i] = std::max(sums.greatest_lead[i], lead);
    }
  }
  return sums;
}

/// Of one row whose class can occur, before its weight.
Losses row_losses(const Rivals& rivals, std::size_t i) {
  const double rest = rivals.posteriors[i];
  const double lead = rivals.greatest_lead[i];
  Losses row;
  // The leader's posterior cannot underflow, and log1p keeps the digits of a small loss.
  row.log_loss = lead > 0 ? lead - std::log(rivals.greatest[i]) : -std::log1p(-rest);
  row.brier = rivals.squares[i] + (rest * rest);
  row.slope = rivals.leads[i];
  // Where a variance is lost in the square of its mean, the search bisects.
  row.curvature = std::max(0.0, rivals.squared_leads[i] - (row.slope * row.slope));
  return row;
}

Losses task_losses(const Verdicts& verdicts, const DecisionTiles& tiles, std::size_t task,
                   double scale) {
  const std::size_t height = kernels().tile_rows;
  Losses sums;
  Buffer posteriors;
  tiles.for_each(task, [&](std::size_t first, std::size_t count, const Buffer& scores) {
    posteriors = scores;
    tiles.normalize(Normalized::posterior, posteriors);
    Lanes own{};
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = (static_cast<std::size_t>(verdicts.truth[first + i]) * height) + i;
      own[i] = scores[at];
      posteriors[at] = 0;
    }
    const Rivals rivals = rivals_in(scores, posteriors, own, scale);
    for (std::size_t i = 0; i < count; ++i) {
      const double share = weight_of(verdicts.weights, first + i) / verdicts.total_weight;
      if (share == 0) continue;
      if (std::isinf(own[i])) {
        sums.lost_share += share;
        sums.lost_brier += share * (1 + rivals.squares[i]);
        continue;
      }
      const Losses row = row_losses(rivals, i);
      const bool wrong = verdicts.chosen[first + i] != verdicts.truth[first + i];
      sums += {share,
               wrong ? share : 0,
               share * row.log_loss,
               share * row.brier,
               share * row.slope,
               share * row.curvature};
    }
  });
  return sums;
}

}  // namespace

void normalize_decisions(const Decisions& decisions, Normalized form, double* out,
                         const Execution& execution) {
  const DecisionTiles tiles(decisions, 1);
  TaskRunner runner(execution);
  // Threads that fill one page at a time would wait for each other's faults.
  constexpr std::size_t together = 16;
  const std::size_t bunches = (tiles.tasks() + together - 1) / together;
  runner.run(bunches, runner.workers_for(bunches), [&](std::size_t /*worker*/, std::size_t bunch) {
    for (std::size_t task = bunch * together; task < (bunch + 1) * together; ++task) {
      tiles.for_each(task, [&](std::size_t first, std::size_t count, Buffer& tile) {
        tiles.normalize(form, tile);
        store_tile(tile.data(), count, decisions.classes, out + (first * decisions.classes));
      });
    }
  });
}

Losses& Losses::operator+=(const Losses& other) {
  for (const auto sum :
       {&Losses::share, &Losses::error, &Losses::log_loss, &Losses::brier, &Losses::slope,
        &Losses::curvature, &Losses::lost_share, &Losses::lost_brier})
    this->*sum += other.*sum;
  return *this;
}

Losses losses_of(const Verdicts& verdicts, double temperature, const Execution& execution) {
  check_classes(verdicts.truth, verdicts.decisions.rows, verdicts.decisions.classes, 0);
  const DecisionTiles tiles(verdicts.decisions, 1 / temperature);
  std::vector<Losses> parts(tiles.tasks());
  TaskRunner runner(execution);
  runner.run(parts.size(), runner.workers_for(parts.size()),
             [&](std::size_t /*worker*/, std::size_t task) {
               parts[task] = task_losses(verdicts, tiles, task, 1 / temperature);
             });
  Losses total;
  for (const Losses& part : parts) total += part;
  return total;
}

// Newton's method on the derivative, in the logarithm of the temperature. Once the best is
// enclosed, a step that would leave the enclosure, or that shrinks too slowly, bisects it instead.
bool TemperatureSearch::step(const Losses& losses) {
  constexpr double tolerance = 1e-6;
  constexpr double longest_step = 3;
  if (losses.slope > 0) {
    too_cold_ = temperature_;
  } else {
    too_hot_ = temperature_;
  }
  if (losses.slope == 0 || too_cold_ == hottest) return false;
  double step = std::clamp(losses.slope / losses.curvature, -longest_step, longest_step);
  double next = std::min(temperature_ * std::exp(step), hottest);
  if (std::abs(step) < tolerance) return false;
  if (too_hot_) {
    if (*too_hot_ <= too_cold_ * (1 + tolerance)) return false;
    if (!(next > too_cold_ && next < *too_hot_) || std::abs(step) > 0.7 * std::abs(last_step_)) {
      next = std::sqrt(too_cold_ * *too_hot_);
      step = std::log(*too_hot_ / too_cold_);
    }
  }
  last_step_ = step;
  temperature_ = next;
  return true;
}

}  // namespace discriminant::detail
