// Outlier detection for a robust fit, in four stages.
//
// 1. Start from the half or so of each class that is nearest to its medians, and refine that subset
// with two concentration steps, as in the minimum covariance determinant (MCD) estimator.
//
// 2. Reweight: refit, and keep every row whose Mahalanobis distance is not significant, until the
// subset stops changing.
//
// 3. A cluster of outliers can mask itself by inflating the covariance. So look for one by
// projection pursuit, remove the tails of the directions found, and reweight again.
//
// 4. Skewed or heavy-tailed data has many clean rows just beyond the Gaussian cutoff. If these
// data do, take back all but the gross errors.
//
// Only its distance can finally make a row an outlier: stage 3 just gives stage 2 a new start.

#include "fit/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "fit/em.hpp"
#include "fit/missing_values.hpp"
#include "fit/robust_estimators.hpp"
#include "fit/sorted_rows.hpp"
#include "gaussian/missing_values.hpp"
#include "statistics/moments.hpp"
#include "support/distributions.hpp"

namespace discriminant::detail {
namespace {

/// The Gaussians fitted to a subset of a group's rows, against which each of its rows is tested.
class TrimmedFit {
 public:
  struct RowTest {
    /// The squared Mahalanobis distance, divided by the number of observed features.
    double distance;
    bool is_outlier;
  };

  /// `kept` has 1 for each row in the subset and 0 for the others. It and the group are borrowed.
  /// Under a diagonal form, each column is tested separately.
  TrimmedFit(const Group& group, const std::vector<double>& kept, Form form,
             const VectorXd& quantisation_steps, const Execution& execution);
  TrimmedFit(const TrimmedFit&) = delete;
  TrimmedFit& operator=(const TrimmedFit&) = delete;
  ~TrimmedFit() = default;

  /// Null if the form is diagonal, or the rows give no covariance.
  [[nodiscard]] const Whitener* whitener() const { return whitener_ ? &*whitener_ : nullptr; }

  /// Tests rows [first, end), and writes their residuals `group.stride` apart. Under a full
  /// covariance, missing values are replaced by their conditional means.
  /// A row is an outlier only if it would be one at its squared distance divided by `tolerance`.
  void test_rows(std::size_t first, std::size_t end, double tolerance, RowTest* tests,
                 double* residuals) const;

 private:
  [[nodiscard]] bool is_outlier(std::size_t i, double distance, double dimension, Index column,
                                double level) const;
  [[nodiscard]] Index sparsest_column(std::size_t i) const;
  [[nodiscard]] bool has_outlying_value(std::size_t i, const double* r, double dimension,
                                        double tolerance) const;

  const Group& group_;
  const std::vector<double>& kept_;
  ExpectedStatistics fit_;
  // For each column, its observed fraction and its degrees of freedom among the kept rows.
  VectorXd observed_fractions_;
  VectorXd column_df_;
  double df_ = 0;
  VectorXd scales_;  // 1 / standard deviation, or 0 for a constant column
  std::optional<Whitener> whitener_;
  std::optional<InverseCovariance> inverse_;
};

/// The significance level: the fraction of uncontaminated Gaussian rows that are flagged.
constexpr double outlier_level = 1e-3;

/// A lower bound on chi-squared's critical value at that level. Most rows are below it, and so need
/// no tail probability.
double critical_value_lower_bound(double dimension) {
  return dimension + (3 * std::sqrt(2 * dimension)) + 5;
}

ExpectedStatistics gather_kept(const Group& group, const std::vector<double>& kept, Form form,
                               const Execution& execution) {
  const Structure structure{false, form};
  return gather_incomplete(group.batch(kept.data()), group.classes,
                           {structure, structure.scatter(), 1e-2}, execution);
}

TrimmedFit::TrimmedFit(const Group& group, const std::vector<double>& kept, Form form,
                       const VectorXd& quantisation_steps, const Execution& execution)
    : group_(group),
      kept_(kept),
      fit_(gather_kept(group, kept, form, execution)),
      scales_(VectorXd::Zero(quantisation_steps.size())) {
  const auto rows = VectorXd::Map(fit_.statistics.weights().data(), index(group.classes));
  if (fit_.observed_weights.size() == 0)
    fit_.observed_weights = rows.transpose().replicate(quantisation_steps.size(), 1);
  observed_fractions_ = fit_.observed_weights.rowwise().sum() / rows.sum();
  column_df_ = (fit_.observed_weights.array() - 1).max(0.0).rowwise().sum();
  df_ = (rows.array() - 1).max(0.0).sum();
  if (df_ == 0) return;
  TaskRunner runner(execution);
  const Packing packing{form, group.features};
  VectorXd entries = pooled_entries(fit_.statistics.moments(), df_, runner);
  for (Index j = 0; j < quantisation_steps.size(); ++j) {
    // Adding step^2 / 4 to the variance keeps one quantisation step within two standard deviations,
    // however rarely a discrete column changes.
    scales_[j] = entries[index(packing.start(size(j)))] +=
        quantisation_steps[j] * quantisation_steps[j] / 4;
  }
  const std::vector<std::size_t> constant = constant_columns(scales_);
  scales_ = scales_.cwiseSqrt().cwiseInverse();
  scales_(constant).setZero();
  if (form == Form::full)
    whitener_ = ridged_whitener(std::move(entries), packing, constant, runner);
  if (whitener_) inverse_.emplace(*whitener_, form, runner);
}

// Tests the squared distance of row i over `dimension` features. For a row outside the fit, it is a
// multiple of Hotelling's T-squared, which has an F distribution. For a kept row, it is first
// converted to the leave-one-out distance. The sample sizes are those of the observed values in
// `column`.
bool TrimmedFit::is_outlier(std::size_t i, double distance, double dimension, Index column,
                            double level) const {
  const double rows = fit_.observed_weights(column, index(group_.class_of(i)));
  const bool kept = kept_[i] > 0;
  const double denominator_df = column_df_[column] - dimension + (kept ? 0 : 1);
  if (denominator_df < 1 || rows <= (kept ? 1 : 0)) return false;
  double odds =
      distance / (df_ * observed_fractions_[column]) * rows / (kept ? rows - 1 : rows + 1);
  if (kept) odds = odds < 1 ? odds / (1 - odds) : std::numeric_limits<double>::infinity();
  return odds * denominator_df > critical_value_lower_bound(dimension) &&
         f_tail(odds * denominator_df / dimension, dimension, denominator_df) < level;
}

// Among the columns observed in row i, the one with the fewest observed values in the row's class.
Index TrimmedFit::sparsest_column(std::size_t i) const {
  const auto counts = fit_.observed_weights.col(index(group_.class_of(i)));
  Index sparsest = -1;
  for (Index j = 0; j < counts.size(); ++j) {
    if (std::isnan(group_.row(i)[j])) continue;
    if (sparsest < 0 ||
        std::pair(counts[j], column_df_[j]) < std::pair(counts[sparsest], column_df_[sparsest]))
      sparsest = j;
  }
  return sparsest;
}

// Tests each value of row i separately, with a Bonferroni correction. A value within three standard
// deviations is tested only if it is the row's most extreme, which matters in tiny samples.
bool TrimmedFit::has_outlying_value(std::size_t i, const double* r, double dimension,
                                    double tolerance) const {
  const auto squares =
      VectorXd::Map(r, scales_.size()).cwiseProduct(scales_).cwiseAbs2() / tolerance;
  const double min_square = std::min(9.0, 0.99 * squares.maxCoeff());
  for (Index j = 0; j < scales_.size(); ++j) {
    if (squares[j] < min_square || std::isnan(group_.row(i)[j])) continue;
    if (is_outlier(i, squares[j], 1, j, outlier_level / dimension)) return true;
  }
  return false;
}

void TrimmedFit::test_rows(std::size_t first, std::size_t end, double tolerance, RowTest* tests,
                           double* residuals) const {
  const Moments& moments = fit_.statistics.moments();
  const Index d = scales_.size();
  const auto varying = static_cast<double>((scales_.array() > 0).count());
  const bool complete = observed_fractions_.minCoeff() == 1;
  std::vector<std::uint32_t> columns(group_.features);
  std::vector<double> scratch;
  for (std::size_t i = first; i < end; ++i) {
    const std::size_t at = group_.class_of(i) * moments.stride;
    auto r = VectorXd::Map(residuals + (i * group_.stride), d);
    const MissingColumns missing = centre_and_find_missing(group_.row(i), &moments.means[at],
                                                           scales_, r.data(), columns.data());
    const double dimension = varying - static_cast<double>(missing.count);
    RowTest& test = tests[i] = {0, false};
    if (dimension == 0) continue;
    if (inverse_ && missing.count > 0) {
      scratch.resize(MissingBlock::scratch_size(missing.count, Form::full));
      MissingBlock(*inverse_, missing, scratch.data()).fill(r.data());
    }
    const double distance =
        inverse_ ? inverse_->squared_length(r.data()) : r.cwiseProduct(scales_).squaredNorm();
    if (!std::isfinite(distance)) {
      test = {std::numeric_limits<double>::infinity(), true};
    } else if (!inverse_) {
      test = {distance / dimension, has_outlying_value(i, r.data(), dimension, tolerance)};
    } else {
      // With few rows, the multivariate F test has too little power to find even a gross error. So
      // a row also fails if it fails the chi-squared test and one of its values is an outlier by
      // itself.
      const double tested = distance / tolerance;
      const bool outlying =
          is_outlier(i, tested, dimension, complete ? 0 : sparsest_column(i), outlier_level) ||
          (tested > critical_value_lower_bound(dimension) &&
           chi_squared_tail(tested, dimension) < outlier_level &&
           has_outlying_value(i, r.data(), dimension, tolerance));
      test = {distance / dimension, outlying};
    }
  }
}

/// Calls `work(j, median_and_mad)` for each column j, on several threads if the table is large.
template <class Work>
void for_each_column_mad(const Group& group, TaskRunner& runner, const Work& work) {
  const std::size_t useful_workers =
      std::min(group.features, group.rows() * group.features / 20'000);
  runner.run(group.features, runner.workers_for(useful_workers),
             [&](std::size_t /*worker*/, std::size_t j) {
               work(j, median_and_mad(group, group.values + j, group.stride, group.weights));
             });
}

/// The four stages, for one group.
class OutlierSearch {
 public:
  OutlierSearch(const Group& group, Form form, const Execution& execution)
      : group_(group),
        form_(form),
        execution_(execution),
        runner_(execution),
        quantisation_steps_(index(group.features)),
        kept_(group.rows(), 1),
        tests_(group.rows()),
        residuals_(index(group.stride), index(group.rows())) {}

  std::vector<double> run(const std::vector<double>& pooled) && {
    // The initial subset has half the rows, plus half of the number that a covariance needs.
    const std::size_t needed =
        group_.rows() - group_.degrees_of_freedom() + (form_ == Form::full ? group_.features : 1);
    const auto rows = static_cast<double>(group_.rows());
    const double initial_fraction =
        std::min(0.85, 0.5 + (0.5 * static_cast<double>(needed) / rows));
    rank_by_medians(pooled);
    keep_nearest(initial_fraction);
    for (int step = 0; form_ == Form::full && step < 2; ++step) {
      refit_and_test();
      keep_nearest(initial_fraction);
    }
    reweight();
    const bool heavy_tails = has_heavy_tails();
    for (int round = 0; round < 4; ++round) {
      std::vector<double> before = kept_;
      if (!remove_clusters()) break;
      reweight();
      if (count_of(kept_) < count_of(before)) continue;
      kept_ = std::move(before);
      break;
    }
    // So many outliers are seldom errors, even if they show no tail.
    constexpr double max_contamination = 0.15;
    if (heavy_tails || rows - count_of(kept_) > std::max(max_contamination * rows, 5.0))
      readmit_all_but_gross_errors();
    return std::move(kept_);
  }

 private:
  static double count_of(const std::vector<double>& kept) {
    return std::accumulate(kept.begin(), kept.end(), 0.0);
  }

  /// Calls `work(first, end)` for ranges that cover all the rows, on several threads if they are
  /// many.
  template <class Work>
  void for_all_rows(const Work& work) {
    const std::size_t per_row = group_.features * (form_ == Form::full ? group_.features + 32 : 32);
    const std::size_t each = 1 + (2'000'000 / per_row);
    const std::size_t tasks = (group_.rows() + each - 1) / each;
    runner_.run(tasks, runner_.workers_for(tasks), [&](std::size_t /*worker*/, std::size_t task) {
      work(task * each, std::min(group_.rows(), (task + 1) * each));
    });
  }

  /// Sets each row's distance to its mean squared robust z-score, from the medians and MADs.
  void rank_by_medians(const std::vector<double>& pooled) {
    MatrixXd medians(quantisation_steps_.size(), index(group_.classes));
    VectorXd scales(quantisation_steps_.size());
    for_each_column_mad(group_, runner_, [&](std::size_t j, MedianAndMad estimate) {
      // One distinct value off the median may be a real level or an error code, so cap its scale by
      // the pooled one.
      if (estimate.has_single_step && !pooled.empty())
        estimate.deviation = estimate.quantisation_step =
            std::min(estimate.quantisation_step, 2 * pooled[j]);
      medians.row(index(j)) = VectorXd::Map(estimate.medians.data(), medians.cols());
      scales[index(j)] = estimate.deviation > 0 ? 1 / estimate.deviation : 0;
      quantisation_steps_[index(j)] = estimate.quantisation_step;
    });
    for_all_rows([&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        const double* median = &medians(0, index(group_.class_of(i)));
        double squares = 0;
        double observed = 0;
        for (Index j = 0; j < scales.size(); ++j) {
          const double z = (group_.row(i)[j] - median[j]) * scales[j];
          squares += std::isnan(z) ? 0 : z * z;
          observed += std::isnan(z) ? 0 : 1;
        }
        tests_[i] = {squares / std::max(observed, 1.0), false};
      }
    });
  }

  /// Fits the kept rows, and tests every row against that fit.
  void refit_and_test(double tolerance = 1) {
    const TrimmedFit& fit = fit_.emplace(group_, kept_, form_, quantisation_steps_, execution_);
    for_all_rows([&](std::size_t first, std::size_t end) {
      fit.test_rows(first, end, tolerance, tests_.data(), residuals_.data());
    });
  }

  /// Whether far more rows lie just beyond the cutoff than a Gaussian would put there, and do not
  /// thicken outwards as at the near edge of a cluster of errors. It counts the rows in three
  /// bands, each of which spans a factor of sqrt(2) in squared distance.
  bool has_heavy_tails() {
    constexpr double min_rows = 3;
    const auto rows = static_cast<double>(group_.rows());
    const double enough = 10 * outlier_level * rows;
    if (!fit_ || rows - count_of(kept_) < std::max(enough, min_rows)) return false;
    const auto& fit = *fit_;
    const double first = removed_within(fit, std::sqrt(2.0));
    if (first < enough) return false;
    const double first_two = removed_within(fit, 2);
    if (first_two < min_rows) return false;
    const double later =
        std::max(first_two - first, removed_within(fit, std::sqrt(8.0)) - first_two);
    return later - first <= 2 * std::sqrt(later + first);  // within two standard errors
  }

  /// The number of removed rows within this multiple of the cutoff's squared distance.
  double removed_within(const TrimmedFit& fit, double tolerance) {
    std::vector<TrimmedFit::RowTest> tests(kept_.size());
    double count = 0;
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      if (kept_[i] > 0) continue;
      runner_.checkpoint();
      fit.test_rows(i, i + 1, tolerance, tests.data(), residuals_.data());
      count += tests[i].is_outlier ? 0 : 1;
    }
    return count;
  }

  void readmit_all_but_gross_errors() {
    constexpr double gross = 10;  // times the squared distance of the Gaussian cutoff
    for (int step = 0; step < 3; ++step) {
      refit_and_test(gross);
      if (!keep_inliers(true)) return;
    }
  }

  /// This quantile of class k's distances, enlarged slightly so that it includes ties.
  [[nodiscard]] double distance_quantile(std::size_t k, double share) const {
    std::vector<double> distances;
    for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i)
      distances.push_back(tests_[i].distance);
    return quantile(distances, share) * (1 + 1e-6);
  }

  /// Keeps this fraction of each class: the rows with the smallest distances.
  void keep_nearest(double share) {
    for (std::size_t k = 0; k < group_.classes; ++k) {
      // A class of under four rows keeps only half, since rounding a larger fraction up would
      // include its outlier.
      const auto rows = static_cast<double>(group_.start(k + 1) - group_.start(k));
      const double max_distance = distance_quantile(k, rows < 4 ? 0.5 : share);
      for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i)
        kept_[i] = tests_[i].distance <= max_distance ? 1 : 0;
    }
  }

  /// Keeps the rows that are not outliers. If most of a class are outliers, its nearest half is
  /// kept anyway. With `only_admit`, no kept row is removed. Returns whether the subset changed.
  bool keep_inliers(bool only_admit) {
    bool changed = false;
    for (std::size_t k = 0; k < group_.classes; ++k) {
      std::ptrdiff_t balance = 0;  // inliers minus outliers
      for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i)
        balance += tests_[i].is_outlier ? -1 : 1;
      const double always_kept = balance < 0 ? distance_quantile(k, 0.5) : -1;
      for (std::size_t i = group_.start(k); i < group_.start(k + 1); ++i) {
        const bool inlier = !tests_[i].is_outlier || tests_[i].distance <= always_kept ||
                            (only_admit && kept_[i] > 0);
        changed = changed || inlier != (kept_[i] > 0);
        kept_[i] = inlier ? 1 : 0;
      }
    }
    return changed;
  }

  void reweight() {
    // A row on the cutoff can leave and return for ever, so after 12 steps rows are only added.
    for (int step = 0; step < 100; ++step) {
      refit_and_test();
      if (!keep_inliers(step >= 12)) return;
    }
  }

  /// Projection pursuit on the kept rows or, if they are many, on a sample evenly spaced by
  /// distance.
  MatrixXd search_directions(const Whitener& whitener) {
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < group_.rows(); ++i) {
      if (kept_[i] > 0) kept.push_back(i);
    }
    std::sort(kept.begin(), kept.end(), [&](std::size_t a, std::size_t b) {
      return tests_[a].distance < tests_[b].distance;
    });
    const std::size_t count =
        std::min(kept.size(), std::max<std::size_t>(4096, 64 * group_.features));
    MatrixXd residuals(quantisation_steps_.size(), index(count));
    VectorXd distances(residuals.cols());
    for (std::size_t s = 0; s < count; ++s) {
      const std::size_t i = kept[((s + 1) * kept.size() / count) - 1];
      residuals.col(index(s)) = residuals_.col(index(i)).head(residuals.rows());
      distances[index(s)] = tests_[i].distance;
    }
    return projection_pursuit(residuals, distances, whitener, runner_);
  }

  /// Along each direction from projection pursuit that has heavier tails than a Gaussian, removes
  /// the rows beyond 2.5 robust standard deviations. Returns whether any row was removed.
  bool remove_clusters() {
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
      const MedianAndMad estimate =
          median_and_mad(group_, &along(c, 0), size(along.rows()), before.data());
      const auto is_beyond = [&](std::size_t i, double deviations) {
        return std::abs(along(c, index(i)) - estimate.medians[group_.class_of(i)]) >
               deviations * estimate.deviation;
      };
      double tail = 0;
      for (std::size_t i = 0; i < before.size(); ++i) tail += is_beyond(i, 3.5) ? before[i] : 0;
      for (std::size_t i = 0; tail > usual_tail && i < before.size(); ++i) {
        if (is_beyond(i, 2.5)) kept_[i] = 0;
      }
    }
    // Restore any class that lost all its rows, since it needs a mean.
    for (std::size_t k = 0; k < group_.classes; ++k) {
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
  VectorXd quantisation_steps_;
  std::vector<double> kept_;
  std::optional<TrimmedFit> fit_;
  // Each row's test and residual under `fit_`.
  std::vector<TrimmedFit::RowTest> tests_;
  MatrixXd residuals_;
};

}  // namespace

std::vector<double> inlier_mask(const Group& group, Form form, const std::vector<double>& pooled,
                                const Execution& execution) {
  return OutlierSearch(group, form, execution).run(pooled);
}

std::vector<double> robust_deviations(const Group& group, const Execution& execution) {
  std::vector<double> deviations(group.features);
  TaskRunner runner(execution);
  for_each_column_mad(group, runner, [&](std::size_t j, const MedianAndMad& estimate) {
    deviations[j] = estimate.deviation;
  });
  return deviations;
}

}  // namespace discriminant::detail
