// The grid search over pooling and shrinkage.

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>

#include "discriminant/out_of_fold.hpp"
#include "discriminant/solve.hpp"
#include "gaussian/matrices.hpp"
#include "solve/estimate.hpp"
#include "support/distributions.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "validation/out_of_fold.hpp"
#include "validation/temperature.hpp"

namespace discriminant::detail {
namespace {

/// The index of a candidate, and a temperature as for `selection_losses`.
using TrialIndex = std::pair<std::size_t, std::optional<double>>;
using Evaluate = std::function<std::vector<Losses>(const std::vector<TrialIndex>&)>;

/// The out-of-fold predictions and decisions of a few candidates on the same rows.
class CandidateScores {
 public:
  CandidateScores(const FoldSplit& split, const RowsByFold& rows, std::vector<Options> candidates,
                  const Execution& execution, ProgressMeter* meter = nullptr)
      : split_(split),
        execution_(execution),
        predictions_(new std::int32_t[candidates.size() * split.rows.rows]),
        decisions_(new double[candidates.size() * decision_count()]),
        refits_(split, std::move(candidates), meter),
        diagnostics_(score_folds(rows, refits_, predictions_.get(), decisions_.get(), execution)) {}

  /// How many candidates to score at once, so that their results take at most 64 MB.
  static std::size_t batch_size(const FoldSplit& split) {
    const std::size_t bytes =
        std::max<std::size_t>(split.rows.rows, 1) * ((8 * split.classes.count) + 4);
    return std::clamp<std::size_t>((std::size_t{1} << 26U) / bytes, 1, 20);
  }

  [[nodiscard]] const std::vector<FoldDiagnostics>& diagnostics() const { return diagnostics_; }

  /// `by_row` is null, or has an entry for each trial.
  [[nodiscard]] std::vector<Losses> losses(const std::vector<TrialIndex>& trials,
                                           double total_weight, RowLosses* by_row = nullptr) const {
    std::vector<Losses> found(trials.size());
    const std::size_t rows = split_.rows.rows;
    NestedRunner(execution_).run(trials.size(), 0, [&](std::size_t i, const Execution& own) {
      const auto [candidate, temperature] = trials[i];
      const OutOfFold results{rows,
                              &predictions_[candidate * rows],
                              &decisions_[candidate * decision_count()],
                              split_.classes,
                              split_.weights,
                              split_.rejected_as,
                              split_.folds.indices,
                              refits_.scaling(candidate, diagnostics_[candidate].temperatures)};
      RowLosses* own_rows = by_row != nullptr && by_row[i].criterion ? &by_row[i] : nullptr;
      found[i] = selection_losses_by_row(results, total_weight, temperature, own_rows, own);
    });
    return found;
  }

 private:
  [[nodiscard]] std::size_t decision_count() const {
    return split_.rows.rows * decision_columns(split_.classes.count);
  }

  const FoldSplit& split_;
  const Execution& execution_;
  // Left uninitialised, so that the page faults happen in the threads that fill them.
  std::unique_ptr<std::int32_t[]> predictions_;  // NOLINT(*-avoid-c-arrays)
  std::unique_ptr<double[]> decisions_;          // NOLINT(*-avoid-c-arrays)
  Refits refits_;
  std::vector<FoldDiagnostics> diagnostics_;
};

/// The state of a grid search. Its candidates are the grid's points, followed by the default LDA.
class GridSearch {
 public:
  /// Runs `calibrate` on these candidates. Data in memory and data in parts each have their own
  /// way.
  using Calibrate = std::function<void(const std::vector<std::size_t>&)>;

  GridSearch(const Options& shared, const Grid& grid, const FoldSplit& split, std::size_t rows)
      : grid_(grid),
        is_default_(grid.poolings == Grid().poolings && grid.shrinkages == Grid().shrinkages),
        features_(static_cast<double>(split.rows.columns)),
        sizes_(ClassTotals(split).sizes) {
    check_validation(shared);
    check_grid(grid);
    const auto add = [&](double pooling, std::optional<double> shrinkage) {
      Options& options = candidates_.emplace_back(shared);
      options.kind = pooling == 1 ? Kind::lda : Kind::qda;
      options.pooling = pooling == 1 ? 0 : pooling;
      options.shrinkage = shrinkage;
      options.auto_shrinkage = false;
      options.diagonal_target = true;
      options.decision.temperature = shrinkage ? std::optional(1.0) : std::nullopt;
      check_options(options, split.classes.count);
      check_fit_limits(options, split.rows.columns, split.classes.count, rows);
      cells_.push_back({pooling, shrinkage.value_or(NAN), NAN, NAN, NAN, NAN});
    };
    for (const double pooling : grid.poolings) {
      for (const double shrinkage : grid.shrinkages) add(pooling, shrinkage);
    }
    if (is_default_) add(1, std::nullopt);
    sizes_.erase(std::remove(sizes_.begin(), sizes_.end(), 0.0), sizes_.end());
  }

  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  [[nodiscard]] const Options& candidate(std::size_t i) const { return candidates_[i]; }

  /// Returns the best candidate, or nothing if the rows are too few for a search.
  std::optional<std::size_t> run(const Calibrate& calibrate, const LossPass& pass) {
    // A class of two rows would leave training sets with one, and so with no variation of its own.
    constexpr double min_class_size = 2.5;
    const auto is_tiny = [](double rows) { return rows < min_class_size; };
    if (is_default_ && std::any_of(sizes_.begin(), sizes_.end(), is_tiny)) return std::nullopt;
    const auto evaluate = [&](const std::vector<std::size_t>& chosen) {
      calibrate(chosen);
      recount_errors(chosen, pass);
    };
    if (is_default_ && is_sparse_and_costly(1, 1e8)) {
      climb(evaluate);
    } else {
      std::vector<std::size_t> all(size());
      std::iota(all.begin(), all.end(), 0);
      evaluate(all);
    }
    const std::size_t best = best_cell();
    if (!is_default_ || beats_default(best, pass)) return best;
    prefer_automatic_temperature(pass);
    return default_lda();
  }

  /// Finds the temperatures and losses of these candidates, which `evaluate` numbers from 0. Their
  /// searches advance in step, so that they share each pass over the data.
  void calibrate(const std::vector<std::size_t>& chosen, const Evaluate& evaluate) {
    std::vector<TemperatureSearch> searches(chosen.size());
    std::vector<TrialIndex> trials;
    trials.reserve(searches.size());
    for (std::size_t i = 0; i < searches.size(); ++i)
      trials.emplace_back(i, grid_.calibrate ? std::optional(1.0) : std::nullopt);
    while (!trials.empty()) {
      const std::vector<Losses> losses = evaluate(trials);
      std::vector<TrialIndex> unfinished;
      for (std::size_t t = 0; t < trials.size(); ++t) {
        const auto [i, temperature] = trials[t];
        const Losses& own = losses.at(t);
        require(own.share > 0, Cause::folds,
                "every class lies wholly in one fold, so no held-out row has a class that its "
                "model was trained on; give the classes rows in several folds or groups");
        GridCell& cell = cells_[chosen[i]];
        cell = {cell.pooling,
                cell.shrinkage,
                temperature.value_or(1),
                own.log_loss / own.share,
                own.brier / own.share,
                own.error / own.share};
        if (grid_.calibrate && searches[i].step(own))
          unfinished.emplace_back(i, searches[i].temperature());
      }
      trials = std::move(unfinished);
    }
  }

  /// `found` has the diagnostics of the best candidate's fits.
  [[nodiscard]] Tuning result(std::optional<std::size_t> best, const FoldDiagnostics& found) const {
    Tuning tuning{best ? calibrated(*best) : candidates_.back(),
                  best && *best < default_lda() ? best : std::nullopt,
                  loss(best.value_or(size() - 1)),
                  {cells_.begin(), cells_.begin() + index(default_lda())},
                  {}};
    found.warn_of_classes("the grid search leaves its rows out of the losses", tuning.warnings);
    const auto repair = found.first_warnings.find(Warning::Cause::singular_covariance);
    if (repair == found.first_warnings.end()) return tuning;
    const auto& [fold, warning] = repair->second;
    tuning.warnings.push_back(
        warning_of(warning.cause,
                   "the best grid point was judged on fits whose singular covariances had to be "
                   "repaired, so the final model may be much worse than its score; add rows to the "
                   "smallest classes, or use pooling. {}",
                   Message::of(warning_without(fold, warning))));
    return tuning;
  }

 private:
  /// Its index, which is also the number of grid points.
  [[nodiscard]] std::size_t default_lda() const {
    return grid_.poolings.size() * grid_.shrinkages.size();
  }

  [[nodiscard]] double loss(std::size_t i) const {
    if (grid_.criterion == Grid::Criterion::error) return cells_[i].error;
    return grid_.criterion == Grid::Criterion::brier ? cells_[i].brier : cells_[i].log_loss;
  }

  [[nodiscard]] Options calibrated(std::size_t i) const {
    Options options = candidates_[i];
    if (grid_.calibrate && !std::isnan(cells_[i].temperature))
      options.decision.temperature = cells_[i].temperature;
    return options;
  }

  [[nodiscard]] double rows() const { return std::accumulate(sizes_.begin(), sizes_.end(), 0.0); }

  /// Whether the mean class has under `share` rows per feature, and a quadratic fit takes more than
  /// about this many operations.
  [[nodiscard]] bool is_sparse_and_costly(double share, double operations) const {
    const double means = static_cast<double>(sizes_.size()) * features_;
    return rows() < share * means && means * std::pow(std::min(rows(), features_), 2) > operations;
  }

  /// Evaluates the linear points of the default grid, the naive QDA, and a quadratic point beside
  /// the best linear one. Then it goes on to the neighbours of the best point, for as long as that
  /// lowers the loss by a few percent.
  void climb(const Calibrate& evaluate) {
    constexpr double progress = 0.95;
    const std::size_t width = grid_.shrinkages.size();
    const std::size_t linear = default_lda() - width;
    std::vector<std::size_t> next(width + 1);
    std::iota(next.begin(), next.end(), linear);
    evaluate(next);
    std::size_t best = best_cell();
    double before = loss(best);

    // Full shrinkage without pooling is the naive QDA, which needs no matrices as that kind.
    Options& naive = candidates_[width - 1];
    const Options as_qda = naive;
    naive.kind = Kind::naive_qda;
    naive.shrinkage = 0;
    evaluate({width - 1});
    naive = as_qda;
    // A class's own rows span so few directions that they seldom add to the pooled correlations.
    if (!is_sparse_and_costly(0.1, 2e9)) evaluate({best - (2 * width)});

    for (best = best_cell(); loss(best) < progress * before; best = best_cell()) {
      before = loss(best);
      next.clear();
      for (std::size_t i = 0; i < linear; ++i) {
        const auto steps = std::abs(index(i / width) - index(best / width)) +
                           std::abs(index(i % width) - index(best % width));
        if (steps == 1 && std::isnan(loss(i))) next.push_back(i);
      }
      if (!next.empty()) evaluate(next);
    }
  }

  /// With few rows, the default LDA has a temperature of its own, and one fitted to so few held-out
  /// rows is noisy. That one is kept only if it pays for its parameter, as Akaike's criterion asks.
  void prefer_automatic_temperature(const LossPass& pass) {
    constexpr double enough_rows = 100;
    const Options& options = candidates_.back();
    const double degrees_of_freedom = rows() - static_cast<double>(sizes_.size());
    if (!grid_.calibrate || rows() >= enough_rows ||
        degrees_of_freedom >= AmpleSizes(options, features_).pooled)
      return;
    const Losses own = pass({{options}}).at(0);
    GridCell& cell = cells_.back();
    if (rows() * ((own.log_loss / own.share) - cell.log_loss) > 1) return;
    cell = {cell.pooling,          cell.shrinkage,       NAN, own.log_loss / own.share,
            own.brier / own.share, own.error / own.share};
  }

  /// Under costs, a threshold or rejection, the prediction is not the class of highest posterior,
  /// so the errors are counted again at the temperatures that were found.
  void recount_errors(const std::vector<std::size_t>& chosen, const LossPass& pass) {
    const Decision& decision = candidates_[0].decision;
    if (!grid_.calibrate || !(decision.costs || decision.threshold || decision.rejects())) return;
    std::vector<Trial> trials;
    trials.reserve(chosen.size());
    for (const std::size_t i : chosen) trials.push_back({calibrated(i)});
    const std::vector<Losses> losses = pass(trials);
    for (std::size_t t = 0; t < chosen.size(); ++t)
      cells_[chosen[t]].error = losses.at(t).error / losses[t].share;
  }

  [[nodiscard]] std::size_t best_cell() const {
    // Losses within this factor of each other count as tied, since rounding and the tolerance of
    // the temperature search can explain the difference.
    constexpr double tie = 1 + 1e-10;
    double min_loss = HUGE_VAL;
    for (std::size_t i = 0; i < default_lda(); ++i) min_loss = std::min(min_loss, loss(i));
    const auto rank = [&](std::size_t i) {
      return std::tuple(loss(i) <= min_loss * tie, cells_[i].pooling, cells_[i].shrinkage);
    };
    std::size_t best = 0;
    for (std::size_t i = 1; i < default_lda(); ++i) best = rank(i) > rank(best) ? i : best;
    return best;
  }

  /// The best of many points flatters itself, so it must win by two paired standard errors. If the
  /// folds disagree by more than independent rows would, as subjects do, it must also win a t test
  /// over the folds.
  [[nodiscard]] bool beats_default(std::size_t best, const LossPass& pass) const {
    if (!(loss(best) < loss(default_lda()))) return false;
    const Losses losses =
        pass({{calibrated(default_lda())}, {calibrated(best), std::nullopt, grid_.criterion}})
            .at(1);
    const auto [total, squared_shares, products, squares] = losses.paired;
    const double mean = total / losses.share;
    const double variance = (squares - (2 * mean * products) + (mean * mean * squared_shares)) /
                            ((losses.share * losses.share) - squared_shares);
    if (!(mean + (2 * std::sqrt(std::max(variance, 0.0))) < 0)) return false;
    double fold_variance = 0;
    double folds = 0;
    for (const auto& [own_share, own_total] : losses.paired_by_fold) {
      if (own_share == 0) continue;
      fold_variance += std::pow((own_total - (mean * own_share)) / losses.share, 2);
      ++folds;
    }
    fold_variance *= folds / (folds - 1);
    return !(fold_variance > 2 * variance) ||
           f_tail(mean * mean / fold_variance, 1, folds - 1) < 0.05;
  }

  const Grid& grid_;
  bool is_default_;
  double features_;
  std::vector<double> sizes_;  // of the classes that have rows
  std::vector<Options> candidates_;
  std::vector<GridCell> cells_;
};

/// Adds to `Losses::paired` and `Losses::paired_by_fold`.
void add_paired_sums(Losses& losses, const RowLosses& own, const RowLosses& earlier,
                     RowIndices folds) {
  auto& [total, squared_shares, products, squares] = losses.paired;
  losses.paired_by_fold.resize(folds.count);
  for (std::size_t i = 0; i < own.shares.size(); ++i) {
    const double share = own.shares[i];
    const double term = share * (own.losses[i] - earlier.losses[i]);
    total += term;
    squared_shares += share * share;
    products += share * term;
    squares += term * term;
    auto& [fold_share, fold_total] = losses.paired_by_fold[size(folds.indices[i])];
    fold_share += share;
    fold_total += term;
  }
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void check_grid(const Grid& grid) {
  const auto check_axis = [](const std::vector<double>& values, const char* name) {
    const bool shares =
        std::all_of(values.begin(), values.end(), [](double x) { return x >= 0 && x <= 1; });
    require(shares && !values.empty(), Cause::option,
            "{} must be None or a list of numbers from 0 to 1", name);
  };
  check_axis(grid.poolings, "poolings");
  check_axis(grid.shrinkages, "shrinkages");
  const std::size_t cells = grid.poolings.size() * grid.shrinkages.size();
  require(cells <= max_grid_cells, Cause::limit,
          "a grid of {} models is past the limit of {}; give fewer poolings or shrinkages", cells,
          max_grid_cells);
}

Scatter scatter_for(const Grid& grid) {
  const bool linear =
      std::all_of(grid.poolings.begin(), grid.poolings.end(), [](double q) { return q == 1; });
  return linear ? Scatter::pooled : Scatter::per_class;
}

std::vector<Losses> losses_of(const FoldSplit& split, const std::vector<Trial>& trials,
                              double total_weight, const Execution& execution) {
  for (const Trial& trial : trials) check_validation(trial.options);
  if (split.rows.rows == 0) return std::vector<Losses>(trials.size());
  const RowsByFold rows(split);
  std::vector<RowLosses> by_row(trials.size());
  for (std::size_t i = 1; i < trials.size(); ++i) {
    if (const auto criterion = trials[i].paired)
      by_row[i - 1].criterion = by_row[i].criterion = criterion;
  }
  std::vector<Losses> losses;
  const std::size_t batch = CandidateScores::batch_size(split);
  for (std::size_t first = 0; first < trials.size(); first += batch) {
    std::vector<Options> candidates;
    std::vector<TrialIndex> indices;
    for (std::size_t i = first; i < std::min(trials.size(), first + batch); ++i) {
      candidates.push_back(trials[i].options);
      indices.emplace_back(i - first, trials[i].temperature);
    }
    const CandidateScores scores(split, rows, std::move(candidates), execution);
    for (const Losses& own : scores.losses(indices, total_weight, &by_row[first]))
      losses.push_back(own);
  }
  for (std::size_t i = 1; i < trials.size(); ++i) {
    if (trials[i].paired) add_paired_sums(losses[i], by_row[i], by_row[i - 1], split.folds);
  }
  return losses;
}

Tuning tune(const FoldSplit& split, const Options& shared, const Grid& grid,
            const Execution& execution, const Progress& progress) {
  const RowsByFold rows(split);
  const WeightTotals totals = WeightTotals::of(split);
  GridSearch search(shared, grid, split, totals.rows);
  std::vector<FoldDiagnostics> diagnostics(search.size());
  const std::size_t batch = CandidateScores::batch_size(split);
  ProgressMeter meter(execution, progress, search.size() * split.folds.count);
  const auto calibrate = [&](const std::vector<std::size_t>& all) {
    for (std::size_t first = 0; first < all.size(); first += batch) {
      const std::vector<std::size_t> chosen(
          all.begin() + index(first), all.begin() + index(std::min(all.size(), first + batch)));
      std::vector<Options> candidates;
      candidates.reserve(chosen.size());
      for (const std::size_t i : chosen) candidates.push_back(search.candidate(i));
      const CandidateScores scores(split, rows, std::move(candidates), meter.execution(), &meter);
      search.calibrate(chosen,
                       [&](const auto& trials) { return scores.losses(trials, totals.weight); });
      for (std::size_t i = 0; i < chosen.size(); ++i)
        diagnostics[chosen[i]] = scores.diagnostics()[i];
      meter.report();
    }
  };
  const std::optional<std::size_t> best = search.run(calibrate, [&](const auto& trials) {
    return losses_of(split, trials, totals.weight, meter.execution());
  });
  meter.finish();
  return search.result(best, best ? diagnostics[*best] : FoldDiagnostics());
}

Tuning tune(const std::vector<const Statistics*>& fold_totals, std::size_t rows,
            const LossPass& pass, const Options& shared, const Grid& grid,
            const Execution& execution, const Progress& progress) {
  GridSearch search(shared, grid, split_without_rows(fold_totals), rows);
  ProgressMeter meter(execution, progress, search.size());
  const auto calibrate = [&](const std::vector<std::size_t>& chosen) {
    std::size_t unfinished = chosen.size();
    search.calibrate(chosen, [&](const std::vector<TrialIndex>& indices) {
      meter.add(std::exchange(unfinished, indices.size()) - indices.size());
      meter.report();
      std::vector<Trial> trials;
      trials.reserve(indices.size());
      for (const auto& [i, temperature] : indices)
        trials.push_back({search.candidate(chosen[i]), temperature});
      return pass(trials);
    });
    meter.add(unfinished);
  };
  const std::optional<std::size_t> best = search.run(calibrate, pass);
  meter.finish();
  return search.result(best, best ? diagnose_folds(fold_totals, search.candidate(*best), execution)
                                  : FoldDiagnostics());
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
