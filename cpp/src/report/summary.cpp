#include <algorithm>
#include <cmath>
#include <utility>

#include "discriminant/projection.hpp"
#include "discriminant/report.hpp"
#include "report/variation.hpp"
#include "score/scorer.hpp"
#include "solve/findings.hpp"
#include "support/distributions.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// The ordinary solve, unbiased and without repair. Empty if a covariance is singular.
std::optional<Solution> solve_plainly(const Statistics& statistics, Kind kind, Findings& findings,
                                      const Execution& execution) {
  Options options{kind, {}, 1};
  options.regularize = false;
  try {
    return solve_with_findings(statistics, options, findings, execution);
  } catch (const SingularError&) {
    return std::nullopt;
  }
}

Message culprits(const std::vector<std::size_t>& columns) {
  return columns.empty() ? format("some column") : list_of(Subject::column, columns);
}

Solution solve_pooled(const Statistics& statistics, double freedom, const Execution& execution) {
  Findings findings;
  std::optional<Solution> solution = solve_plainly(statistics, Kind::lda, findings, execution);
  const std::size_t kept = statistics.features() - findings.dropped.size();
  if (!solution) {
    require(freedom >= static_cast<double>(kept), Cause::singular,
            "the tests need as many rows as features and classes together, but {} rows in {} "
            "classes are too few for {} features; choose fewer features, or use permutation_test "
            "with a shrunk LDA",
            statistics.moments().total_weight(), statistics.classes(), statistics.features());
    fail(Cause::singular,
         "the pooled covariance is singular, so there are no tests: {} separates the classes, but "
         "within them is constant or determined by other columns; leave it out",
         culprits(findings.separating));
  }
  require(kept > 0, Cause::singular, "every column is constant; give one that varies");
  for (Warning& warning : solution->warnings) {  // the solve's words are about a classifier
    if (warning.cause == Warning::Cause::small_sample)
      warning = warning_of(warning.cause,
                           "There are only {} degrees of freedom for {} features. With fewer than "
                           "two for each, the axes fit mostly noise and Bartlett's p-values are "
                           "too small; choose fewer features, or use permutation_test.",
                           freedom, kept);
    if (warning.cause == Warning::Cause::ill_conditioned)
      warning = warning_of(warning.cause,
                           "Some columns are nearly collinear, so their coefficients are huge and "
                           "mean little; leave one of those out.");
  }
  return std::move(*solution);
}

ChiSquaredTest tested(double statistic, double chi_squared, double freedom) {
  return {statistic, chi_squared, freedom, chi_squared_tail(chi_squared, freedom)};
}

void append(std::vector<double>& values, const VectorXd& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void add_axes(Summary& summary, const Variation& variation, const Projection& projection,
              TaskRunner& runner) {
  const VectorXd& deviations = variation.deviations;
  const auto varies = deviations.array() > variation.noise.array();
  const auto axes =
      MatrixXd::Map(projection.directions().data(), deviations.size(), index(projection.axes()));
  for (const VectorXd axis : axes.colwise()) {
    const VectorXd centroids = variation.means.transpose() * axis;
    const double eigenvalue = centroids.cwiseProduct(variation.roots).squaredNorm();
    summary.eigenvalues.push_back(eigenvalue);
    summary.canonical_correlations.push_back(std::sqrt(eigenvalue / (1 + eigenvalue)));
    append(summary.centroids, centroids);
    append(summary.standardized_coefficients, axis.cwiseProduct(deviations));
    const VectorXd covariances = variation.within.view().times(axis, runner);
    append(summary.structure, varies.select(covariances.cwiseQuotient(deviations), NAN));
  }
}

/// Bartlett's test of the axes from each one on.
void add_wilks(Summary& summary, const Variation& variation, double d) {
  const double rows = variation.freedom + ((variation.class_freedom - 1 - d) / 2);
  summary.wilks.resize(summary.eigenvalues.size());
  double minus_log = 0;
  for (std::size_t a = summary.wilks.size(); a-- > 0;) {
    const auto j = static_cast<double>(a);
    minus_log += std::log1p(summary.eigenvalues[a]);
    summary.wilks[a] =
        tested(std::exp(-minus_log), rows * minus_log, (d - j) * (variation.class_freedom - j));
  }
}

void add_univariate(Summary& summary, const Variation& variation) {
  for (Index j = 0; j < variation.deviations.size(); ++j) {
    const double deviation = variation.deviations[j];
    const double ratio = (variation.means.row(j).transpose() / deviation)
                             .cwiseProduct(variation.roots)
                             .squaredNorm();
    const bool varies = deviation > variation.noise[j];
    const double f = ratio * variation.freedom / variation.class_freedom;
    summary.f.push_back(varies ? f : NAN);
    summary.f_p_values.push_back(varies ? f_tail(f, variation.class_freedom, variation.freedom)
                                        : NAN);
  }
}

/// Returns why there is no test, or why it is doubtful.
std::optional<Message> add_box(Summary& summary, const Statistics& statistics,
                               const Variation& variation, const Gaussians& pooled,
                               const Execution& execution) {
  if (statistics.scatter() != Scatter::per_class)
    return format("The statistics are pooled, and lack the classes' own covariances.");
  const auto d = static_cast<double>(pooled.rank());
  const std::vector<double>& weights = statistics.weights();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (weights[k] - 1 < d)
      return format("The covariance of {} is singular, as it has {} row(s) for {} features.",
                    class_named(k), weights[k], d);
  }
  Findings findings;
  const std::optional<Solution> own = solve_plainly(statistics, Kind::qda, findings, execution);
  if (!own) {
    return format(
        "The covariance of {} is singular, as {} is constant there or determined by other columns; "
        "leave that out for a test.",
        class_named(findings.singular_classes.at(0)), culprits(findings.culprits));
  }
  double m = 0;
  double reciprocals = -1 / variation.freedom;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    m += (weights[k] - 1) * (pooled.whitener(0).log_determinant() -
                             gaussians_of(own->model).whitener(index(k)).log_determinant());
    reciprocals += 1 / (weights[k] - 1);
  }
  m = std::max(m, 0.0);
  const double bias =
      reciprocals * ((2 * d * d) + (3 * d) - 1) / (6 * (d + 1) * variation.class_freedom);
  const double freedom = variation.class_freedom * d * (d + 1) / 2;
  summary.box = tested(m, m * (1 - bias), freedom);
  // What the correction leaves is of the order of its square, here in deviations of chi-squared.
  if (bias * bias * std::sqrt(freedom) < 1) return std::nullopt;
  return format(
      "The classes have so few rows for their features that Box's p-value is apt to be too small; "
      "choose fewer features, or disregard it.");
}

}  // namespace

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Summary summarize(const Statistics& statistics, bool weights_are_counts,
                  const Execution& execution) {
  const Variation variation(statistics);
  Solution solution = solve_pooled(statistics, variation.freedom, execution);
  const Gaussians& pooled = gaussians_of(solution.model);
  Summary summary;
  summary.dropped = pooled.parameters.dropped;
  summary.warnings = std::move(solution.warnings);
  warn_unless_counts(statistics, weights_are_counts, "p-values", summary.warnings);
  TaskRunner runner(execution);
  add_axes(summary, variation, Projection(solution.model, statistics.classes(), execution), runner);
  add_wilks(summary, variation, static_cast<double>(pooled.rank()));
  add_univariate(summary, variation);
  if (const auto note = add_box(summary, statistics, variation, pooled, execution))
    summary.box_notes.push_back(warning_of(Warning::Cause::small_sample, *note));
  return summary;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
