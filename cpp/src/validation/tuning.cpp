// Temperature scaling, and the grid search over pooling and shrinkage.

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <tuple>
#include <utility>

#include "discriminant/out_of_fold.hpp"
#include "discriminant/solve.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "validation/out_of_fold.hpp"

namespace discriminant::detail {
namespace {

/// Finds the temperature from 1 to 10^6 that minimises the log loss, which is convex in the inverse
/// temperature.
class TemperatureSearch {
 public:
  /// The temperature to evaluate next or, once `step` has returned false, the best one.
  [[nodiscard]] double temperature() const { return temperature_; }

  /// Takes the losses at `temperature()`. Returns false if that is the best, to six digits.
  ///
  /// This is a safeguarded Newton's method for a zero of the derivative, with steps in the log of
  /// the temperature. Once the minimum is bracketed, it bisects whenever a Newton step would leave
  /// the bracket or is shrinking too slowly.
  bool step(const Losses& losses) {
    constexpr double tolerance = 1e-6;
    constexpr double max_step = 3;
    if (losses.slope > 0) {
      lower_ = temperature_;
    } else {
      upper_ = temperature_;
    }
    if (losses.slope == 0 || lower_ == upper_limit) return false;
    double step = std::clamp(losses.slope / losses.curvature, -max_step, max_step);
    double next = std::min(temperature_ * std::exp(step), upper_limit);
    if (std::abs(step) < tolerance) return false;
    if (upper_) {
      if (*upper_ <= lower_ * (1 + tolerance)) return false;
      if (!(next > lower_ && next < *upper_) || std::abs(step) > 0.7 * std::abs(last_step_)) {
        next = std::sqrt(lower_ * *upper_);
        step = std::log(*upper_ / lower_);
      }
    }
    last_step_ = step;
    temperature_ = next;
    return true;
  }

 private:
  static constexpr double upper_limit = 1e6;

  double temperature_ = 1;
  double lower_ = 1;
  std::optional<double> upper_;
  double last_step_ = 0;  // in the log of the temperature
};

/// The index of a candidate, and a temperature as for `losses_of`.
using TrialIndex = std::pair<std::size_t, std::optional<double>>;
using Evaluate = std::function<std::vector<Losses>(const std::vector<TrialIndex>&)>;

/// The out-of-fold predictions and decisions of a few candidates on the same rows.
class CandidateScores {
 public:
  CandidateScores(const FoldSplit& split, const RowsByFold& rows, std::vector<Options> candidates,
                  const Execution& execution)
      : split_(split),
        execution_(execution),
        predictions_(new std::int32_t[candidates.size() * split.rows.rows]),
        decisions_(new double[candidates.size() * decision_count()]),
        refits_(split, std::move(candidates)),
        diagnostics_(score_folds(rows, refits_, predictions_.get(), decisions_.get(), execution)) {}

  /// How many candidates to score at once, so that their results take at most 64 MB.
  static std::size_t batch_size(const FoldSplit& split) {
    const std::size_t bytes =
        std::max<std::size_t>(split.rows.rows, 1) * ((8 * split.classes.count) + 4);
    return std::clamp<std::size_t>((std::size_t{1} << 26U) / bytes, 1, 20);
  }

  [[nodiscard]] const std::vector<FoldDiagnostics>& diagnostics() const { return diagnostics_; }

  [[nodiscard]] std::vector<Losses> losses(const std::vector<TrialIndex>& trials,
                                           double total_weight) const {
    std::vector<Losses> found(trials.size());
    const std::size_t rows = split_.rows.rows;
    NestedRunner(execution_).run(trials.size(), 0, [&](std::size_t i, const Execution& own) {
      const auto [candidate, temperature] = trials[i];
      const OutOfFold results{
          rows,
          &predictions_[candidate * rows],
          &decisions_[candidate * decision_count()],
          split_.classes,
          split_.weights,
          split_.rejected_as,
          split_.folds.indices,
          {diagnostics_[candidate].temperatures, refits_.log_priors(candidate)}};
      found[i] = losses_of(results, total_weight, temperature, own);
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

/// The state of a grid search. Data in memory and data in parts both use it, with their own ways to
/// evaluate candidates.
class GridSearch {
 public:
  GridSearch(const Options& shared, const Grid& grid, std::size_t features, std::size_t classes,
             std::size_t rows)
      : grid_(grid) {
    check_validation(shared);
    check_grid(grid);
    for (const double pooling : grid.poolings) {
      for (const double shrinkage : grid.shrinkages) {
        Options& options = candidates_.emplace_back(shared);
        options.kind = pooling == 1 ? Kind::lda : Kind::qda;
        options.pooling = pooling == 1 ? 0 : pooling;
        options.shrinkage = shrinkage;
        options.auto_shrinkage = false;
        options.diagonal_target = true;
        options.decision.temperature = 1;
        check_options(options, classes);
        check_fit_limits(options, features, classes, rows);
        cells_.push_back({pooling, shrinkage, 1, 0, 0, 0});
      }
    }
  }

  [[nodiscard]] std::size_t size() const { return cells_.size(); }

  [[nodiscard]] std::vector<Options> candidates(std::size_t first, std::size_t end) const {
    return {&candidates_[first], &candidates_[first] + (end - first)};
  }

  /// Finds the temperatures and losses of the grid points [first, end), which `evaluate` numbers
  /// from 0. Their searches advance in step, so that they share each pass over the data.
  void calibrate(std::size_t first, std::size_t end, const Evaluate& evaluate) {
    std::vector<TemperatureSearch> searches(end - first);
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
        GridCell& cell = cells_[first + i];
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

  /// Under costs, a threshold or rejection, the prediction is not the class of highest posterior,
  /// so the errors are counted again at the temperatures that were found.
  void recount_errors(const LossPass& pass) {
    const Decision& decision = candidates_[0].decision;
    if (!grid_.calibrate || !(decision.costs || decision.threshold || decision.rejects())) return;
    std::vector<Trial> trials;
    trials.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) trials.push_back({calibrated(i)});
    const std::vector<Losses> losses = pass(trials);
    for (std::size_t i = 0; i < size(); ++i) cells_[i].error = losses.at(i).error / losses[i].share;
  }

  [[nodiscard]] std::size_t best_cell() const {
    // Losses within this factor of each other count as tied, since rounding and the tolerance of
    // the temperature search can explain the difference.
    constexpr double tie = 1 + 1e-10;
    double min_loss = HUGE_VAL;
    for (const GridCell& cell : cells_) min_loss = std::min(min_loss, loss(cell));
    const auto rank = [&](const GridCell& cell) {
      return std::tuple(loss(cell) <= min_loss * tie, cell.pooling, cell.shrinkage);
    };
    const auto best =
        std::max_element(cells_.begin(), cells_.end(),
                         [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    return static_cast<std::size_t>(best - cells_.begin());
  }

  [[nodiscard]] Options calibrated(std::size_t cell) const {
    Options options = candidates_[cell];
    options.decision.temperature = cells_[cell].temperature;
    return options;
  }

  /// `found` has the diagnostics of the best grid point's fits.
  [[nodiscard]] Tuning result(std::size_t best, const FoldDiagnostics& found) const {
    Tuning tuning{calibrated(best), best, cells_, {}};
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
  [[nodiscard]] double loss(const GridCell& cell) const {
    if (grid_.criterion == Grid::Criterion::error) return cell.error;
    return grid_.criterion == Grid::Criterion::brier ? cell.brier : cell.log_loss;
  }

  const Grid& grid_;
  std::vector<Options> candidates_;
  std::vector<GridCell> cells_;
};

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

double best_temperature(const std::function<Losses(double)>& losses) {
  TemperatureSearch search;
  while (search.step(losses(search.temperature()))) {
  }
  return search.temperature();
}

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
  std::vector<Losses> losses;
  const RowsByFold rows(split);
  const std::size_t batch = CandidateScores::batch_size(split);
  for (std::size_t first = 0; first < trials.size(); first += batch) {
    std::vector<Options> candidates;
    std::vector<TrialIndex> indices;
    for (std::size_t i = first; i < std::min(trials.size(), first + batch); ++i) {
      candidates.push_back(trials[i].options);
      indices.emplace_back(i - first, trials[i].temperature);
    }
    const CandidateScores scores(split, rows, std::move(candidates), execution);
    for (const Losses& own : scores.losses(indices, total_weight)) losses.push_back(own);
  }
  return losses;
}

Tuning tune(const FoldSplit& split, const Options& shared, const Grid& grid,
            const Execution& execution, const Progress& progress) {
  const RowsByFold rows(split);
  const WeightTotals totals = WeightTotals::of(split);
  GridSearch search(shared, grid, split.rows.columns, split.classes.count, totals.rows);
  std::vector<FoldDiagnostics> diagnostics;
  const std::size_t batch = CandidateScores::batch_size(split);
  for (std::size_t first = 0; first < search.size(); first += batch) {
    const std::size_t end = std::min(search.size(), first + batch);
    const CandidateScores scores(split, rows, search.candidates(first, end), execution);
    search.calibrate(first, end,
                     [&](const auto& trials) { return scores.losses(trials, totals.weight); });
    diagnostics.insert(diagnostics.end(), scores.diagnostics().begin(), scores.diagnostics().end());
    if (progress) progress(end, search.size());
  }
  search.recount_errors(
      [&](const auto& trials) { return losses_of(split, trials, totals.weight, execution); });
  const std::size_t best = search.best_cell();
  return search.result(best, diagnostics[best]);
}

Tuning tune(const std::vector<const Statistics*>& fold_totals, std::size_t rows,
            const LossPass& pass, const Options& shared, const Grid& grid,
            const Execution& execution) {
  GridSearch search(shared, grid, fold_totals.at(0)->features(), fold_totals[0]->classes(), rows);
  const std::vector<Options> candidates = search.candidates(0, search.size());
  search.calibrate(0, search.size(), [&](const std::vector<TrialIndex>& indices) {
    std::vector<Trial> trials;
    trials.reserve(indices.size());
    for (const auto& [i, temperature] : indices) trials.push_back({candidates[i], temperature});
    return pass(trials);
  });
  search.recount_errors(pass);
  const std::size_t best = search.best_cell();
  return search.result(best, diagnose_folds(fold_totals, candidates[best], execution));
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
