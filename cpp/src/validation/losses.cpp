// Posteriors, error rates, log loss and Brier score from out-of-fold decision values.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "discriminant/out_of_fold.hpp"
#include "score/tiles.hpp"
#include "support/buffer.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"
#include "validation/out_of_fold.hpp"

namespace discriminant::detail {
namespace {

using Lanes = std::array<double, max_tile_rows>;

/// Reads decision values as the kernels' tiles: blocks of rows, stored class by class. The log
/// posteriors are `scale()` times a tile plus `constants()`, up to a constant for each row.
///
/// For a new temperature, the priors and each fold's own temperature are taken out of the tiles,
/// which leaves the log likelihoods.
class DecisionTiles {
 public:
  DecisionTiles(const OutOfFold& results, std::optional<double> temperature)
      : results_(results),
        rescales_(temperature.has_value()),
        constants_(results.truth.count),
        rule_{results.truth.count,
              1 / temperature.value_or(1),
              constants_.data(),
              Choice::highest,
              0,
              nullptr},
        task_rows_(std::max<std::size_t>(2048 / results.truth.count, 1) * max_tile_rows) {
    if (!rescales_) return;
    const std::vector<double>& log_priors = results.scaling.log_priors;
    require(results.folds != nullptr && log_priors.size() == constants_.size(), Cause::argument,
            "a change of temperature needs the rows' folds and their scaling");
    check_classes(results.folds, results.rows, results.scaling.temperatures.size(), 0);
    // A class of prior 0 has infinite decision values, which stay so.
    for (std::size_t k = 0; k < constants_.size(); ++k)
      constants_[k] = std::isfinite(log_priors[k]) ? log_priors[k] : 0;
  }

  [[nodiscard]] bool rescales() const { return rescales_; }
  [[nodiscard]] double scale() const { return rule_.scale; }
  [[nodiscard]] const std::vector<double>& constants() const { return constants_; }
  [[nodiscard]] std::size_t tasks() const { return (results_.rows + task_rows_ - 1) / task_rows_; }

  /// Calls `visit(first, count, tile)` for a task's rows.
  template <class Visit>
  void for_each(std::size_t task, const Visit& visit) const {
    const std::size_t height = kernels().tile_rows;
    const std::size_t classes = results_.truth.count;
    const std::size_t end = std::min(results_.rows, (task + 1) * task_rows_);
    Buffer tile(classes * height);
    for (std::size_t first = task * task_rows_; first < end; first += height) {
      const std::size_t count = std::min(height, end - first);
      const double* row = results_.decisions + (first * decision_columns(classes));
      for (std::size_t i = 0; i < count && classes == 2; ++i) {
        tile[i] = std::min(-row[i], 0.0);
        tile[height + i] = std::min(row[i], 0.0);
      }
      for (std::size_t i = 0; i < count && classes > 2; ++i) {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < classes; ++k) tile[(k * height) + i] = *row++;
      }
      if (rescales_) to_log_likelihoods(first, count, tile);
      visit(first, count, tile);
    }
  }

  void normalize(Normalized form, Buffer& tile) const {
    kernels().normalize_tile(rule_, form, tile.data());
  }

 private:
  void to_log_likelihoods(std::size_t first, std::size_t count, Buffer& tile) const {
    const std::size_t height = kernels().tile_rows;
    Lanes temperatures;  // NOLINT(*-member-init): written before it is read
    for (std::size_t i = 0; i < count; ++i)
      temperatures[i] =
          results_.scaling.temperatures[static_cast<std::size_t>(results_.folds[first + i])];
    for (std::size_t k = 0; k < constants_.size(); ++k) {
      double* scores = &tile[k * height];
      const double constant = constants_[k];
#pragma GCC unroll 4
      for (std::size_t i = 0; i < count; ++i) scores[i] = (scores[i] - constant) * temperatures[i];
    }
  }

  const OutOfFold& results_;
  bool rescales_;
  std::vector<double> constants_;
  Rule rule_;
  std::size_t task_rows_;
};

/// For each row of a tile, sums and maxima over the classes other than its true class. A class's
/// margin is its entry in the tile minus the true class's, times the scale.
struct OtherClassSums {
  Lanes posteriors{};
  Lanes squares{};
  Lanes margins{};          // sum of posterior * margin
  Lanes squared_margins{};  // sum of posterior * margin^2
  Lanes max_posterior{};
  Lanes max_margin{};    // that of the likeliest other class, or -infinity if none is possible
  Lanes max_log_odds{};  // against the true class, and at least 0
};

/// The true class's entries must be -infinity in `scores` and 0 in `posteriors`.
OtherClassSums sum_other_classes(const Buffer& scores, const Buffer& posteriors, const Lanes& own,
                                 const Lanes& own_constants, const DecisionTiles& tiles) {
  const std::size_t height = kernels().tile_rows;
  const double scale = tiles.scale();
  // The posterior is already 0 at this margin. Clamping avoids 0 * -infinity.
  constexpr double min_margin = -1e4;
  OtherClassSums sums;
  sums.max_margin.fill(-HUGE_VAL);
  for (std::size_t k = 0, at = 0; at < scores.size(); ++k, at += height) {
    const double constant = tiles.constants()[k];
#pragma GCC unroll 2
    for (std::size_t i = 0; i < height; ++i) {
      const double posterior = posteriors[at + i];
      const double exact_margin = (scores[at + i] - own[i]) * scale;
      const double margin = std::max(min_margin, exact_margin);
      sums.max_margin[i] = std::max(sums.max_margin[i], exact_margin);
      sums.posteriors[i] += posterior;
      sums.squares[i] += posterior * posterior;
      sums.margins[i] += posterior * margin;
      sums.squared_margins[i] += posterior * margin * margin;
      sums.max_posterior[i] = std::max(sums.max_posterior[i], posterior);
      sums.max_log_odds[i] = std::max(sums.max_log_odds[i], margin + (constant - own_constants[i]));
    }
  }
  return sums;
}

struct RowLoss {
  double log_loss;
  double brier;
  double slope;
  double curvature;
};

/// The unweighted losses of one row whose true class has a nonzero prior, as in `Losses`.
RowLoss row_losses(const OtherClassSums& others, std::size_t i) {
  const double rest = others.posteriors[i];
  const double log_odds = others.max_log_odds[i];
  RowLoss row{};
  // The log loss is -log(posterior of the true class), which may underflow. So it is computed from
  // the largest posterior if another class leads, and otherwise by log1p, which is accurate for a
  // small loss.
  row.log_loss = log_odds > 0 ? log_odds - std::log(others.max_posterior[i]) : -std::log1p(-rest);
  row.brier = others.squares[i] + (rest * rest);
  row.slope = others.margins[i];
  // E[x^2] - E[x]^2 can cancel to below 0. The search for the temperature then bisects instead of
  // taking a Newton step.
  row.curvature = std::max(0.0, others.squared_margins[i] - (row.slope * row.slope));
  return row;
}

bool is_wrong(const OutOfFold& results, std::size_t i) {
  const std::int32_t predicted = results.predictions[i];
  return (predicted == rejected ? results.rejected_as : predicted) != results.truth.indices[i];
}

/// Whether an earlier class ties with row i's true class, which then loses. `posteriors` has 0 for
/// the true class, whose posterior was `own`.
bool loses_tie(const Buffer& posteriors, std::size_t i, std::size_t truth, double own) {
  for (std::size_t k = 0; k < truth; ++k) {
    if (posteriors[(k * kernels().tile_rows) + i] == own) return true;
  }
  return false;
}

/// `class_weights` may be empty, and `by_row` null.
Losses task_losses(const OutOfFold& results, double total_weight,
                   const std::vector<double>& class_weights, const DecisionTiles& tiles,
                   std::size_t task, RowLosses* by_row) {
  const std::size_t height = kernels().tile_rows;
  Losses sums;
  Buffer posteriors;
  Lanes own{};
  Lanes own_constants{};
  Lanes own_posteriors{};
  tiles.for_each(task, [&](std::size_t first, std::size_t count, Buffer& scores) {
    posteriors = scores;
    tiles.normalize(Normalized::posterior, posteriors);
    const auto truth = [&](std::size_t i) {
      return static_cast<std::size_t>(results.truth.indices[first + i]);
    };
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t at = (truth(i) * height) + i;
      own[i] = std::exchange(scores[at], -HUGE_VAL);
      own_constants[i] = tiles.constants()[truth(i)];
      own_posteriors[i] = std::exchange(posteriors[at], 0.0);
    }
    const OtherClassSums others = sum_other_classes(scores, posteriors, own, own_constants, tiles);
    for (std::size_t i = 0; i < count; ++i) {
      const double share = weight_of(results.weights, first + i) / total_weight *
                           (class_weights.empty() ? 1 : class_weights[truth(i)]);
      if (share == 0) continue;
      if (std::isinf(own[i])) {
        sums.impossible_share += share;
        sums.impossible_brier += share * (1 + others.squares[i]);
        continue;
      }
      const RowLoss row = row_losses(others, i);
      const bool wrong = !tiles.rescales()
                             ? is_wrong(results, first + i)
                             : others.max_log_odds[i] > 0 ||
                                   (others.max_posterior[i] == own_posteriors[i] &&
                                    loses_tie(posteriors, i, truth(i), own_posteriors[i]));
      // Softening adds this multiple of the inverse temperature to the row's log loss.
      const double rival = others.max_margin[i];
      const double penalty = std::isfinite(rival) ? -results.scaling.softening * rival : 0;
      sums.share += share;
      sums.error += wrong ? share : 0;
      sums.log_loss += share * row.log_loss;
      sums.brier += share * row.brier;
      sums.slope += share * (row.slope + penalty);
      sums.curvature += share * row.curvature;
      if (by_row == nullptr) continue;
      const std::array losses = {row.log_loss + penalty, row.brier, wrong ? 1.0 : 0.0};
      by_row->shares[first + i] = share;
      by_row->losses[first + i] = losses.at(
          static_cast<std::size_t>(by_row->criterion.value_or(Grid::Criterion::log_loss)));
    }
  });
  return sums;
}

// The sums are added in the order of the tasks, so their bits do not depend on the thread count.
Losses summed_losses(const OutOfFold& results, double total_weight,
                     std::optional<double> temperature, const std::vector<double>& class_weights,
                     RowLosses* by_row, const Execution& execution) {
  check_classes(results.truth.indices, results.rows, results.truth.count, 0);
  const DecisionTiles tiles(results, temperature);
  std::vector<Losses> parts(tiles.tasks());
  TaskRunner runner(execution);
  runner.run(parts.size(), runner.workers_for(parts.size()),
             [&](std::size_t /*worker*/, std::size_t task) {
               parts[task] = task_losses(results, total_weight, class_weights, tiles, task, by_row);
             });
  Losses total;
  for (const Losses& part : parts) total += part;
  return total;
}

}  // namespace

Losses selection_losses_by_row(const OutOfFold& results, double total_weight,
                               std::optional<double> temperature, RowLosses* rows,
                               const Execution& execution) {
  const std::vector<double>& class_weights = results.scaling.class_weights;
  require(class_weights.size() == results.truth.count, Cause::argument,
          "the losses for selection need the folds' scaling");
  if (rows != nullptr) {
    rows->shares.assign(results.rows, 0);
    rows->losses.assign(results.rows, 0);
  }
  return summed_losses(results, total_weight, temperature, class_weights, rows, execution);
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void write_posteriors(const OutOfFold& results, bool logarithms, double* out,
                      const Execution& execution) {
  const DecisionTiles tiles(results, std::nullopt);
  const std::size_t classes = results.truth.count;
  TaskRunner runner(execution);
  // Each thread takes 16 consecutive tasks, so that threads seldom write to the same page and wait
  // for each other's page faults.
  constexpr std::size_t together = 16;
  const std::size_t batches = (tiles.tasks() + together - 1) / together;
  runner.run(batches, runner.workers_for(batches), [&](std::size_t /*worker*/, std::size_t batch) {
    for (std::size_t task = batch * together; task < (batch + 1) * together; ++task) {
      tiles.for_each(task, [&](std::size_t first, std::size_t count, Buffer& tile) {
        tiles.normalize(logarithms ? Normalized::log_posterior : Normalized::posterior, tile);
        store_tile(tile.data(), count, classes, out + (first * classes));
      });
    }
  });
}

ErrorWeights error_weights(const OutOfFold& results, RowIndices bins) {
  check_classes(bins.indices, results.rows, bins.count, 0);
  ErrorWeights sums{std::vector<double>(bins.count), std::vector<double>(bins.count)};
  for (std::size_t i = 0; i < results.rows;) {
    const std::int32_t bin = bins.indices[i];
    double wrong = 0;
    double all = 0;
    for (; i < results.rows && bins.indices[i] == bin; ++i) {
      const double weight = weight_of(results.weights, i);
      wrong += weight * static_cast<double>(is_wrong(results, i));
      all += weight;
    }
    sums.wrong[static_cast<std::size_t>(bin)] += wrong;
    sums.all[static_cast<std::size_t>(bin)] += all;
  }
  return sums;
}

Losses& Losses::operator+=(const Losses& other) {
  for (const auto sum :
       {&Losses::share, &Losses::error, &Losses::log_loss, &Losses::brier, &Losses::slope,
        &Losses::curvature, &Losses::impossible_share, &Losses::impossible_brier})
    this->*sum += other.*sum;
  for (std::size_t i = 0; i < paired.size(); ++i) paired[i] += other.paired[i];
  paired_by_fold.resize(std::max(paired_by_fold.size(), other.paired_by_fold.size()));
  for (std::size_t fold = 0; fold < other.paired_by_fold.size(); ++fold) {
    for (const std::size_t i : {0U, 1U}) paired_by_fold[fold][i] += other.paired_by_fold[fold][i];
  }
  return *this;
}

double Losses::mean_log_loss() const { return impossible_share > 0 ? HUGE_VAL : log_loss; }

Losses losses_of(const OutOfFold& results, double total_weight, const Execution& execution) {
  return summed_losses(results, total_weight, std::nullopt, {}, nullptr, execution);
}

Losses selection_losses(const OutOfFold& results, double total_weight,
                        std::optional<double> temperature, const Execution& execution) {
  return selection_losses_by_row(results, total_weight, temperature, nullptr, execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
