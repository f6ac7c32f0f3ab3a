// Drops the columns with too few observed values, centres the rows on their available-case means,
// and estimates each covariance by EM or, where that is unnecessary or impossible, by mean
// imputation.

#include "fit/missing_values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <tuple>

#include "fit/em.hpp"
#include "gaussian/matrices.hpp"
#include "solve/solve.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"
#include "support/two_sum.hpp"

namespace discriminant::detail {
namespace {

using Counts = Eigen::ArrayXd;

/// The count and range of each column's observed values in one class. Weights are ignored, since a
/// heavily weighted value says no more about the variance than a light one.
struct Observations {
  Counts counts;
  Counts minima;
  Counts maxima;
};

Observations observe(const Group& all, std::size_t k, TaskRunner& runner) {
  const Counts zeros = Counts::Zero(index(all.features));
  Observations found{zeros, zeros + HUGE_VAL, zeros - HUGE_VAL};
  for (std::size_t i = all.start(k); i < all.start(k + 1); ++i) {
    if (i % 256 == 0) runner.checkpoint();
    const double* values = all.row(i);
    for (Index j = 0; j < zeros.size(); ++j) {
      found.counts[j] += std::isnan(values[j]) ? 0 : 1;
      found.minima[j] = values[j] < found.minima[j] ? values[j] : found.minima[j];
      found.maxima[j] = values[j] > found.maxima[j] ? values[j] : found.maxima[j];
    }
  }
  return found;
}

/// The degrees of freedom below which a column is too sparse, given those of each column's observed
/// values and those of the rows as a whole.
///
/// In simulations, a column starts to improve predictions at about 6 degrees of freedom, plus 3 for
/// each other column on which EM regresses it. A column with at least a quarter as many as the most
/// complete column is always kept, because then the rows are few or the whole table is sparse.
double min_df(const Counts& column_df, std::size_t rows_df, Form form) {
  const bool regressed = form == Form::full && index(rows_df) >= column_df.size();
  const double useful = 6 + (regressed ? 3 * static_cast<double>(column_df.size() - 1) : 0);
  return std::min(useful, column_df.maxCoeff() / 4);
}

/// The columns with too few observed values for covariances of this structure, ascending. The
/// variance of a few values can be near 0 by chance, and the column would then dominate all the
/// others.
std::vector<std::size_t> sparse_columns(const Group& all, Structure structure, TaskRunner& runner) {
  std::vector<bool> sparse(all.features);
  Counts pooled = Counts::Zero(index(all.features));
  Counts varying_classes = pooled;
  // For each column, the number of rows in classes that have under five observed values of it, and
  // over four times as many of some other column.
  Counts rows_of_poor_means = pooled;
  for (std::size_t k = 0; k < all.classes; ++k) {
    const auto [counts, minima, maxima] = observe(all, k, runner);
    const Counts own = (counts - 1).max(0.0);
    pooled += own;
    const std::size_t rows = all.start(k + 1) - all.start(k);
    varying_classes += (minima < maxima).cast<double>();
    const auto is_poor = counts > 0 && counts < std::min(5.0, counts.maxCoeff() / 4);
    rows_of_poor_means += is_poor.cast<double>() * static_cast<double>(rows);
    if (!structure.per_class || rows == 0) continue;
    // A column that a class never has is not dropped, since its absence may identify that class.
    // `gather` reports it as an error.
    const double needed = min_df(own, rows - 1, structure.form);
    for (Index j = 0; j < own.size(); ++j) {
      if (counts[j] > 0 && own[j] < needed) sparse[size(j)] = true;
    }
  }
  const double needed = min_df(pooled, all.degrees_of_freedom(), structure.form);
  const double quarter_of_fullest = pooled.maxCoeff() / 4;
  std::vector<std::size_t> columns;
  for (std::size_t j = 0; j < all.features; ++j) {
    const double df = pooled[index(j)];
    const bool poor_means = 10 * rows_of_poor_means[index(j)] >= static_cast<double>(all.rows());
    // A few values that happen to agree within each class would make a perfect separator.
    const bool no_variation = varying_classes[index(j)] == 0 && df < quarter_of_fullest;
    if (sparse[j] || df < needed || poor_means || no_variation) columns.push_back(j);
  }
  return columns;
}

/// Sets all of column j to the mean of its observed values, or to 0 if it has none.
void make_constant(const Group& all, std::size_t j) {
  double mean = 0;
  double count = 0;
  for (std::size_t i = 0; i < all.rows(); ++i) {
    const double value = all.row(i)[j];
    if (!std::isnan(value)) mean += (value - mean) / ++count;
  }
  for (std::size_t i = 0; i < all.rows(); ++i) all.row(i)[j] = mean;
}

/// Available-case moments: each class's weight, mean and sum of squares in each column, over the
/// values that are observed. The matrices are features by classes.
struct AvailableCases {
  /// Also subtracts these means from the rows, in place.
  AvailableCases(const Group& rows, TaskRunner& runner)
      : origins(MatrixXd::Zero(index(rows.features), index(rows.classes))),
        shifts(origins),
        weights(origins),
        squares(origins),
        class_weights(VectorXd::Zero(origins.cols())) {
    const std::size_t useful_workers = rows.rows() * rows.features / 100'000;
    runner.run(rows.classes, runner.workers_for(std::min(rows.classes, useful_workers)),
               [&](std::size_t /*worker*/, std::size_t k) { centre(rows, k); });
  }

  /// Each column's variance, pooled over the group's classes.
  [[nodiscard]] VectorXd variances(const Group& group) const {
    return (sum(squares, group).array() /
            sum(weights, group).array().max(std::numeric_limits<double>::min()));
  }
  /// Each column's observed fraction of the group's weight.
  [[nodiscard]] VectorXd shares(const Group& group) const {
    double total = 0;
    for (std::size_t k = 0; k < group.classes; ++k)
      total += class_weights[index(group.first_class + k)];
    return sum(weights, group) / total;
  }

  // Each mean is an origin, the first observed value, plus a shift. Summing about the origin avoids
  // cancellation when the mean is large.
  MatrixXd origins;
  MatrixXd shifts;
  MatrixXd weights;
  MatrixXd squares;
  VectorXd class_weights;

 private:
  static VectorXd sum(const MatrixXd& by_class, const Group& group) {
    VectorXd total = VectorXd::Zero(by_class.rows());
    for (std::size_t k = 0; k < group.classes; ++k)
      total += by_class.col(index(group.first_class + k));
    return total;
  }

  void centre(const Group& rows, std::size_t k) {
    const std::size_t end = rows.start(k + 1);
    double* origin = &origins(0, index(k));
    // Accumulate in local vectors, to avoid false sharing between the threads' columns.
    VectorXd weight = VectorXd::Zero(origins.rows());
    VectorXd shift = weight;
    VectorXd square = weight;
    double total = 0;
    for (std::size_t j = 0; j < rows.features; ++j) {
      std::size_t i = rows.start(k);
      while (i < end && std::isnan(rows.row(i)[j])) ++i;
      if (i < end) origin[j] = rows.row(i)[j];
    }
    for (std::size_t i = rows.start(k); i < end; ++i) {
      double* values = rows.row(i);
      const double own = rows.weights[i];
      total += own;
      for (Index j = 0; j < weight.size(); ++j) {
        const double x = values[j] -= origin[j];
        weight[j] += std::isnan(x) ? 0 : own;
        shift[j] += own * (std::isnan(x) ? 0 : x);
      }
    }
    shift = (weight.array() > 0).select(shift.cwiseQuotient(weight), 0);
    for (std::size_t i = rows.start(k); i < end; ++i) {
      double* values = rows.row(i);
      const double own = rows.weights[i];
      for (Index j = 0; j < weight.size(); ++j) {
        const double x = values[j] -= shift[j];
        const double known = std::isnan(x) ? 0 : x;
        square[j] += own * known * known;
      }
    }
    weights.col(index(k)) = weight;
    shifts.col(index(k)) = shift;
    squares.col(index(k)) = square;
    class_weights[index(k)] = total;
  }
};

/// Mean imputation of centred rows. Each column is then rescaled to the variance of its observed
/// values. For a diagonal covariance, this gives the maximum-likelihood estimate without iterating.
void fill_with_means(const Group& group, const VectorXd& shares) {
  const VectorXd scales = (shares.array() > 0).select(shares.array().rsqrt(), 0);
  for (std::size_t i = 0; i < group.rows(); ++i) {
    double* values = group.row(i);
    for (Index j = 0; j < shares.size(); ++j)
      values[j] = std::isnan(values[j]) ? 0 : values[j] * scales[j];
  }
}

/// Overwrites the means and scatters of a group's classes with those of its EM estimate.
void store_estimate(const MlEstimate& estimate, std::size_t first_class, Moments& moments) {
  const Packing packing{Form::full, moments.features};
  for (Index own = 0; own < estimate.means.cols(); ++own) {
    const std::size_t k = first_class + size(own);
    for (std::size_t j = 0; j < moments.features; ++j) {
      moments.means[(k * moments.stride) + j] = estimate.means(index(j), own);
      moments.mean_remainders[(k * moments.stride) + j] = 0;
      if (own > 0 && !moments.structure.per_class) continue;
      VectorXd::Map(&moments.scatters[moments.row_offset(k, j)], index(packing.length(j))) =
          moments.scatter_weight(k) *
          estimate.covariance.segment(index(packing.start(j)), index(packing.length(j)));
    }
  }
}

/// Adds back the observed means that were subtracted from the rows.
void uncentre(Moments& moments, const AvailableCases& observed) {
  for (std::size_t k = 0; k < moments.classes; ++k) {
    for (std::size_t j = 0; j < moments.features; ++j) {
      const std::size_t i = (k * moments.stride) + j;
      const double small =
          observed.shifts(index(j), index(k)) + moments.means[i] + moments.mean_remainders[i];
      std::tie(moments.means[i], moments.mean_remainders[i]) =
          two_sum(observed.origins(index(j), index(k)), small);
    }
  }
}

Warning convergence_warning(const Group& group, const AvailableCases& observed,
                            Structure structure) {
  Index sparsest = 0;
  observed.shares(group).minCoeff(&sparsest);
  const Argument owner =
      structure.per_class ? class_named(group.first_class) : "the pooled covariance";
  return warning_of(
      Warning::Cause::not_converged,
      "EM did not converge in {} steps for {}, so the model only approximates the "
      "maximum-likelihood estimate; leave out the columns that are mostly missing, such as {}.",
      max_em_steps, owner, column_named(size(sparsest)));
}

/// A warning if some column is mostly missing, and has too few observed values to estimate a
/// class's mean or its regression on the other columns.
std::optional<Warning> sparse_column_warning(const Group& all, const AvailableCases& observed,
                                             Structure structure) {
  const double unit = all.unit_weight();
  const auto warning = [&](Index j, double weight, double total, const Argument& owner) {
    return warning_of(Warning::Cause::small_sample,
                      "Only a few rows have {}: {} of the {} in {}. What the model learns of it is "
                      "mostly noise, and is likely to spoil the predictions; leave the column out.",
                      column_named(size(j)), std::lround(weight / unit), std::lround(total / unit),
                      owner);
  };
  const auto is_sparse = [&](double weight, double total, double classes, bool regressed) {
    const double min_df = regressed ? 3 * static_cast<double>(all.features) : 0;
    return 2 * weight < total && (weight / unit) - classes < std::max(min_df, 4.0);
  };
  const bool full = !structure.diagonal();
  for (std::size_t k = 0; k < all.classes; ++k) {
    Index j = 0;
    const double weight = observed.weights.col(index(k)).minCoeff(&j);
    const double total = observed.class_weights[index(k)];
    const bool regressed =
        full && structure.per_class && all.start(k + 1) - all.start(k) > all.features;
    if (is_sparse(weight, total, 1, regressed)) return warning(j, weight, total, class_named(k));
  }
  Index j = 0;
  const double weight = observed.weights.rowwise().sum().minCoeff(&j);
  const double total = observed.class_weights.sum();
  const auto classes = static_cast<double>(all.rows() - all.degrees_of_freedom());
  if (!is_sparse(weight, total, classes, full && all.degrees_of_freedom() >= all.features))
    return std::nullopt;
  return warning(j, weight, total, "the table");
}

ExpectedStatistics gather_expected(SortedRows& rows, const EmSettings& settings,
                                   const Execution& execution) {
  const Structure structure = settings.structure;
  TaskRunner runner(execution);
  const Group all = rows.all();
  std::vector<double> epsilons = rows.epsilons();
  if (const auto& drop_sparse_for = settings.drop_sparse_for) {
    for (const std::size_t j : sparse_columns(all, *drop_sparse_for, runner)) {
      make_constant(all, j);
      epsilons[j] = Moments::unobserved;
    }
  }
  const AvailableCases observed(all, runner);
  const VectorXd pooled = observed.variances(all);
  for (Index j = 0; j < pooled.size(); ++j) {
    const bool finite = std::isfinite(pooled[j]) && observed.shifts.row(j).allFinite();
    if (!finite) refuse_overflow(size(j));
  }

  std::vector<std::optional<MlEstimate>> estimates(structure.count(all.classes));
  std::vector<std::optional<Warning>> warnings(estimates.size());
  rows.for_each_group(structure, execution, [&](const Group& group, const Execution& own) {
    if (!has_nan(group.batch(group.weights).rows)) return;
    // With fewer degrees of freedom than features, the likelihood has no maximum. Mean imputation
    // is used, and `solve` regularises the result.
    if (structure.diagonal() || group.degrees_of_freedom() < group.features)
      return fill_with_means(group, observed.shares(group));
    const MlEstimate& estimate = estimates[group.first_class].emplace(
        maximize_likelihood(group, observed.variances(group), pooled, settings.tolerance, own));
    if (!estimate.converged)
      warnings[group.first_class] = convergence_warning(group, observed, structure);
  });

  Batch filled = all.batch(all.weights);
  filled.epsilons = std::move(epsilons);
  ExpectedStatistics result{Statistics(filled, all.classes, settings.scatter, execution)};
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    if (const auto& estimate = estimates[i])
      store_estimate(*estimate, i, result.statistics.moments());
    if (const auto& warning = warnings[i]; warning && result.warnings.empty())
      result.warnings.push_back(*warning);
  }
  uncentre(result.statistics.moments(), observed);
  result.statistics.moments().provenance.imputed = true;
  if (auto warning = sparse_column_warning(all, observed, structure))
    result.warnings.push_back(*warning);
  result.observed_weights = observed.weights;
  return result;
}

}  // namespace

ExpectedStatistics gather_incomplete(const Batch& batch, std::size_t classes,
                                     const EmSettings& settings, const Execution& execution) {
  try {
    return {Statistics(batch, classes, settings.scatter, execution)};
  } catch (const NotFiniteError&) {
    SortedRows rows(batch, classes, true, execution);
    return gather_expected(rows, settings, execution);
  }
}

}  // namespace discriminant::detail
