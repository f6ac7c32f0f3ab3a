// The classical report: canonical axes, Wilks' lambda, univariate F tests and Box's M.

#include <algorithm>
#include <cmath>
#include <utility>

#include "discriminant/projection.hpp"
#include "discriminant/report.hpp"
#include "report/manova.hpp"
#include "score/scorer.hpp"
#include "solve/solve.hpp"
#include "support/distributions.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// `solve` with unbiased covariances and no regularisation. Empty if a covariance is singular.
std::optional<Solution> solve_unregularized(const Statistics& statistics, Kind kind,
                                            SolveDiagnostics& diagnostics,
                                            const Execution& execution) {
  Options options{kind, {}, 1};
  options.regularize = false;
  try {
    return solve_with_diagnostics(statistics, options, diagnostics, execution);
  } catch (const SingularError&) {
    return std::nullopt;
  }
}

Message named_columns(const std::vector<std::size_t>& columns) {
  return columns.empty() ? format("some column") : list_of(Subject::column, columns);
}

Solution solve_pooled(const Statistics& statistics, double df, const Execution& execution) {
  SolveDiagnostics diagnostics;
  std::optional<Solution> solution =
      solve_unregularized(statistics, Kind::lda, diagnostics, execution);
  const std::size_t kept = statistics.features() - diagnostics.dropped.size();
  if (!solution) {
    require(df >= static_cast<double>(kept), Cause::singular,
            "the tests need as many rows as features and classes together, but {} rows in {} "
            "classes are too few for {} features; choose fewer features, or use permutation_test "
            "with a shrunk LDA",
            statistics.moments().total_weight(), statistics.classes(), statistics.features());
    fail(Cause::singular,
         "the pooled covariance is singular, so there are no tests: {} separates the classes, but "
         "within them is constant or determined by other columns; leave it out",
         named_columns(diagnostics.separating));
  }
  require(kept > 0, Cause::singular, "every column is constant; give one that varies");
  // The warnings of `solve` speak of a classifier, so reword them for the report.
  for (Warning& warning : solution->warnings) {
    if (warning.cause == Warning::Cause::small_sample)
      warning = warning_of(warning.cause,
                           "There are only {} degrees of freedom for {} features. With fewer than "
                           "two for each, the axes fit mostly noise and Bartlett's p-values are "
                           "too small; choose fewer features, or use permutation_test.",
                           df, kept);
    if (warning.cause == Warning::Cause::ill_conditioned)
      warning = warning_of(warning.cause,
                           "Some columns are nearly collinear, so their coefficients are huge and "
                           "mean little; leave one of those out.");
  }
  return std::move(*solution);
}

ChiSquaredTest chi_squared_test(double statistic, double chi_squared, double df) {
  return {statistic, chi_squared, df, chi_squared_tail(chi_squared, df)};
}

void append(std::vector<double>& values, const VectorXd& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void add_axes(Summary& summary, const Manova& manova, const Projection& projection,
              TaskRunner& runner) {
  const VectorXd& deviations = manova.deviations;
  const auto varies = deviations.array() > manova.noise.array();
  const auto axes =
      MatrixXd::Map(projection.directions().data(), deviations.size(), index(projection.axes()));
  for (const VectorXd axis : axes.colwise()) {
    const VectorXd centroids = manova.means.transpose() * axis;
    const double eigenvalue = centroids.cwiseProduct(manova.root_weights).squaredNorm();
    summary.eigenvalues.push_back(eigenvalue);
    summary.canonical_correlations.push_back(std::sqrt(eigenvalue / (1 + eigenvalue)));
    append(summary.centroids, centroids);
    append(summary.standardized_coefficients, axis.cwiseProduct(deviations));
    const VectorXd covariances = manova.within.view().times(axis, runner);
    append(summary.structure, varies.select(covariances.cwiseQuotient(deviations), NAN));
  }
}

/// For each axis, Wilks' lambda and Bartlett's test that it and all later axes separate nothing.
void add_wilks(Summary& summary, const Manova& manova, double d) {
  const double rows = manova.within_df + ((manova.between_df - 1 - d) / 2);
  summary.wilks.resize(summary.eigenvalues.size());
  double minus_log = 0;
  for (std::size_t a = summary.wilks.size(); a-- > 0;) {
    const auto j = static_cast<double>(a);
    minus_log += std::log1p(summary.eigenvalues[a]);
    summary.wilks[a] =
        chi_squared_test(std::exp(-minus_log), rows * minus_log, (d - j) * (manova.between_df - j));
  }
}

void add_univariate(Summary& summary, const Manova& manova) {
  for (Index j = 0; j < manova.deviations.size(); ++j) {
    const double deviation = manova.deviations[j];
    const double ratio = (manova.means.row(j).transpose() / deviation)
                             .cwiseProduct(manova.root_weights)
                             .squaredNorm();
    const bool varies = deviation > manova.noise[j];
    const double f = ratio * manova.within_df / manova.between_df;
    summary.f.push_back(varies ? f : NAN);
    summary.f_p_values.push_back(varies ? f_tail(f, manova.between_df, manova.within_df) : NAN);
  }
}

/// Adds Box's M test if it exists. Returns why it does not, or why its p-value is unreliable.
std::optional<Message> add_box(Summary& summary, const Statistics& statistics, const Manova& manova,
                               const Gaussians& pooled, const Execution& execution) {
  if (statistics.scatter() != Scatter::per_class)
    return format("The statistics are pooled, and lack the classes' own covariances.");
  const auto d = static_cast<double>(pooled.rank());
  const std::vector<double>& weights = statistics.weights();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (weights[k] - 1 < d)
      return format("The covariance of {} is singular, as it has {} row(s) for {} features.",
                    class_named(k), weights[k], d);
  }
  SolveDiagnostics diagnostics;
  const std::optional<Solution> own =
      solve_unregularized(statistics, Kind::qda, diagnostics, execution);
  if (!own) {
    return format(
        "The covariance of {} is singular, as {} is constant there or determined by other columns; "
        "leave that out for a test.",
        class_named(diagnostics.singular_classes.at(0)),
        named_columns(diagnostics.dependent_columns));
  }
  double m = 0;
  double reciprocals = -1 / manova.within_df;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    m += (weights[k] - 1) * (pooled.whitener(0).log_determinant() -
                             gaussians_of(own->model).whitener(index(k)).log_determinant());
    reciprocals += 1 / (weights[k] - 1);
  }
  m = std::max(m, 0.0);
  const double bias = reciprocals * ((2 * d * d) + (3 * d) - 1) / (6 * (d + 1) * manova.between_df);
  const double df = manova.between_df * d * (d + 1) / 2;
  summary.box = chi_squared_test(m, m * (1 - bias), df);
  // The error that remains after Box's correction is of the order of the correction's square. It is
  // acceptable while it is below about one standard deviation of the chi-squared distribution.
  if (bias * bias * std::sqrt(df) < 1) return std::nullopt;
  return format(
      "The classes have so few rows for their features that Box's p-value is likely to be too "
      "small; choose fewer features, or disregard it.");
}

}  // namespace

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Summary summarize(const Statistics& statistics, bool weights_are_counts,
                  const Execution& execution) {
  const Manova manova(statistics);
  Solution solution = solve_pooled(statistics, manova.within_df, execution);
  const Gaussians& pooled = gaussians_of(solution.model);
  Summary summary;
  summary.dropped = pooled.parameters.dropped;
  summary.warnings = std::move(solution.warnings);
  warn_unless_counts(statistics, weights_are_counts, "p-values", summary.warnings);
  TaskRunner runner(execution);
  add_axes(summary, manova, Projection(solution.model, statistics.classes(), execution), runner);
  add_wilks(summary, manova, static_cast<double>(pooled.rank()));
  add_univariate(summary, manova);
  if (const auto note = add_box(summary, statistics, manova, pooled, execution))
    summary.box_notes.push_back(warning_of(Warning::Cause::small_sample, *note));
  return summary;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
