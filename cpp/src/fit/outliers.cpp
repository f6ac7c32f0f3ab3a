// Medians give a clean core, which grows until the rows left out are far from the fit of the rest.
// A cluster can hide in that fit, by stretching it. So the most lopsided directions are searched
// for one, and the growth starts again without it. Only the distance ever condemns a row.

#include "fit/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "fit/medians.hpp"
#include "fit/pursuit.hpp"
#include "fit/trimmed_fit.hpp"

namespace discriminant::detail {
namespace {

/// Calls `work(j, spread)` for each column, on several threads if the cells are many.
template <class Work>
void for_each_spread(const Group& group, TaskRunner& runner, const Work& work) {
  const std::size_t worth = std::min(group.features, group.rows() * group.features / 20'000);
  runner.run(group.features, runner.workers_for(worth), [&](std::size_t /*worker*/, std::size_t j) {
    work(j, spread_of(group, group.cells + j, group.stride, group.weights));
  });
}

class OutlierSearch {
 public:
  OutlierSearch(const Group& group, Form form, const Execution& execution)
      : group_(group),
        form_(form),
        execution_(execution),
        runner_(execution),
        grains_(index(group.features)),
        kept_(group.rows(), 1),
        verdicts_(group.rows()),
        residuals_(index(group.stride), index(group.rows())) {}

  std::vector<double> run(const std::vector<double>& pooled) && {
    // Half the rows, and enough more to have a covariance.
    const std::size_t needed =
        group_.rows() - group_.freedom() + (form_ == Form::full ? group_.features : 1);
    const auto rows = static_cast<double>(group_.rows());
    const double core = std::min(0.85, 0.5 + (0.5 * static_cast<double>(needed) / rows));
    judge_by_medians(pooled);
    keep_nearest(core);
    for (int step = 0; form_ == Form::full && step < 2; ++step) {
      judge();
      keep_nearest(core);
    }
    settle();
    for (int round = 0; round < 4; ++round) {
      std::vector<double> before = kept_;
      if (!cut_clusters()) break;
      settle();
      if (count_of(kept_) >= count_of(before)) return before;
    }
    return std::move(kept_);
  }

 private:
  static double count_of(const std::vector<double>& kept) {
    return std::accumulate(kept.begin(), kept.end(), 0.0);
  }

  /// Calls `work(first, end)` for stretches of rows, on several threads if they are many.
  template <class Work>
  void for_all_rows(const Work& work) {
    const std::size_t per_row = group_.features * (form_ == Form::full ? group_.features + 32 : 32);
    const std::size_t each = 1 + (2'000'000 / per_row);
    const std::size_t tasks = (group_.rows() + each - 1) / each;
    runner_.run(tasks, runner_.workers_for(tasks), [&](std::size_t /*worker*/, std::size_t task) {
      work(task * each, std::min(group_.rows(), (task + 1) * each));
    });
  }

  void judge_by_medians(const std::vector<double>& pooled) {
    MatrixXd medians(grains_.size(), index(group_.classes));
    VectorXd scales(grains_.size());
    for_each_spread(group_, runner_, [&](std::size_t j, Spread spread) {
      if (spread.lone_step && !pooled.empty())  // the other classes tell a level from a code
        spread.deviation = spread.grain = std::min(spread.grain, 2 * pooled[j]);
      medians.row(index(j)) = VectorXd::Map(spread.medians.data(), medians.cols());
      scales[index(j)] = spread.deviation > 0 ? 1 / spread.deviation : 0;
      grains_[index(j)] = spread.grain;
    });
    for_all_rows([&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        const double* median = &medians(0, index(group_.class_of(i)));
        double squares = 0;
        double cells = 0;
        for (Index j = 0; j < scales.size(); ++j) {
          const double z = (group_.row(i)[j] - median[j]) * scales[j];
          squares += std::isnan(z) ? 0 : z * z;
          cells += std::isnan(z) ? 0 : 1;
        }
        verdicts_[i] = {squares / std::max(cells, 1.0), false};
      }
    });
  }

  void judge() {
    const TrimmedFit& fit = fit_.emplace(group_, kept_, form_, grains_, execution_);
    for_all_rows([&](std::size_t first, std::size_t end) {
      fit.judge(first, end, verdicts_.data(), residuals_.data());
    });
  }

  /// The distance within which class k has this share of its rows, and those tied with it.
  [[nodiscard]] double radius(std::size_t k, double share) const {
    std::vector<double> distances;
    for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i)
      distances.push_back(verdicts_[i].distance);
    return quantile(distances, share) * (1 + 1e-6);
  }

  void keep_nearest(double share) {
    for (std::size_t k = 0; k < group_.classes; ++k) {
      // Rounding up would put an outlier of a tiny class into the core.
      const auto rows = static_cast<double>(group_.start(k + 1) - group_.start(k));
      const double most = radius(k, rows < 4 ? 0.5 : share);
      for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i)
        kept_[i] = verdicts_[i].distance <= most ? 1 : 0;
    }
  }

  /// Keeps the rows that are not far, and at least half of each class. Returns whether any changed.
  bool keep_near(bool only_admit) {
    bool changed = false;
    for (std::size_t k = 0; k < group_.classes; ++k) {
      std::ptrdiff_t lead = 0;  // of the near rows
      for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i)
        lead += verdicts_[i].far ? -1 : 1;
      const double safe = lead < 0 ? radius(k, 0.5) : -1;
      for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i) {
        const bool near =
            !verdicts_[i].far || verdicts_[i].distance <= safe || (only_admit && kept_[i] > 0);
        changed = changed || near != (kept_[i] > 0);
        kept_[i] = near ? 1 : 0;
      }
    }
    return changed;
  }

  void settle() {
    // A row at the limit may come and go, so after a while none goes.
    for (int step = 0; step < 100; ++step) {
      judge();
      if (!keep_near(step >= 12)) return;
    }
  }

  /// Of the kept rows, or of enough of them.
  MatrixXd search_directions(const Whitener& whitener) {
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < group_.rows(); ++i) {
      if (kept_[i] > 0) kept.push_back(i);
    }
    std::sort(kept.begin(), kept.end(), [&](std::size_t a, std::size_t b) {
      return verdicts_[a].distance < verdicts_[b].distance;
    });
    const std::size_t count =
        std::min(kept.size(), std::max<std::size_t>(4096, 64 * group_.features));
    MatrixXd residuals(grains_.size(), index(count));
    VectorXd distances(residuals.cols());
    for (std::size_t s = 0; s < count; ++s) {
      const std::size_t i = kept[((s + 1) * kept.size() / count) - 1];
      residuals.col(index(s)) = residuals_.col(index(i)).head(residuals.rows());
      distances[index(s)] = verdicts_[i].distance;
    }
    return lopsided_directions(residuals, distances, whitener, runner_);
  }

  /// Leaves out the tails of those directions that have more in them than a Gaussian. Returns
  /// whether there were any.
  bool cut_clusters() {
    const Whitener* whitener = fit_ ? fit_->whitener() : nullptr;
    if (whitener == nullptr) return false;
    const MatrixXd directions = search_directions(*whitener);
    MatrixXd along(directions.cols(), residuals_.cols());
    for_all_rows([&](std::size_t first, std::size_t end) {
      for (Index i = index(first); i < index(end); ++i) {
        for (Index c = 0; c < along.rows(); ++c)
          along(c, i) = directions.col(c).dot(residuals_.col(i).head(directions.rows()));
      }
    });
    const std::vector<double> before = kept_;
    const double usual_tail = 0.002 * count_of(before);
    for (Index c = 0; c < along.rows(); ++c) {
      const Spread spread = spread_of(group_, &along(c, 0), size(along.rows()), before.data());
      const auto is_beyond = [&](std::size_t i, double deviations) {
        return std::abs(along(c, index(i)) - spread.medians[group_.class_of(i)]) >
               deviations * spread.deviation;
      };
      double tail = 0;
      for (std::size_t i = 0; i < before.size(); ++i) tail += is_beyond(i, 3.5) ? before[i] : 0;
      for (std::size_t i = 0; tail > usual_tail && i < before.size(); ++i) {
        if (is_beyond(i, 2.5)) kept_[i] = 0;
      }
    }
    for (std::size_t k = 0; k < group_.classes; ++k) {  // each class needs a mean
      const std::size_t first = group_.start(k);
      const std::size_t count = group_.start(k + 1) - first;
      if (VectorXd::Map(kept_.data() + first, index(count)).sum() == 0)
        std::copy_n(before.data() + first, count, kept_.data() + first);
    }
    return kept_ != before;
  }

  const Group& group_;
  Form form_;
  const Execution& execution_;
  TaskRunner runner_;
  VectorXd grains_;
  std::vector<double> kept_;
  std::optional<TrimmedFit> fit_;
  // These two are under that fit.
  std::vector<TrimmedFit::Verdict> verdicts_;
  MatrixXd residuals_;
};

}  // namespace

std::vector<double> without_outliers(const Group& group, Form form,
                                     const std::vector<double>& pooled,
                                     const Execution& execution) {
  return OutlierSearch(group, form, execution).run(pooled);
}

std::vector<double> robust_deviations(const Group& group, const Execution& execution) {
  std::vector<double> deviations(group.features);
  TaskRunner runner(execution);
  for_each_spread(group, runner,
                  [&](std::size_t j, const Spread& spread) { deviations[j] = spread.deviation; });
  return deviations;
}

}  // namespace discriminant::detail
