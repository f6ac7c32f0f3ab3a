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
                           "two for each, the axes and their coefficients fit mostly noise; choose "
                           "fewer features.",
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

/// The logarithm of a gamma variable of shape x has the mean digamma(x) and the variance
/// trigamma(x). These are what is left without the leading terms, which would cancel for large x.
struct LogGammaRemainders {
  double mean = 0;             ///< digamma(x) - log x
  double scaled_variance = 0;  ///< x^2 (trigamma(x) - 1 / x)

  explicit LogGammaRemainders(double x) {
    // The recurrences lead to a y at which the asymptotic series have ten digits.
    double y = x;
    while (y < 12) {
      mean += std::log1p(1 / y) - (1 / y);
      scaled_variance += x * x / (y * y * (y + 1));
      y += 1;
    }
    const double r = 1 / (y * y);
    mean -= (0.5 / y) + (r * ((1.0 / 12) - (r * ((1.0 / 120) - (r / 252)))));
    scaled_variance +=
        (x / y) * (x / y) * (0.5 + (((1.0 / 6) - (r * ((1.0 / 30) - (r / 42)))) / y));
  }
};

/// The mean and variance of minus the logarithm of a product of independent beta variables.
struct LogBetaMoments {
  double mean = 0;
  double variance = 0;

  void add(double a, double b) {
    const LogGammaRemainders part(a);
    const LogGammaRemainders whole(a + b);
    mean += std::log1p(b / a) + whole.mean - part.mean;
    variance += (b / a / (a + b)) + (part.scaled_variance / a / a) -
                (whole.scaled_variance / (a + b) / (a + b));
  }
};

/// Rao's F for minus the logarithm of Wilks' lambda, with p features, q contrasts and v degrees of
/// freedom within classes. It takes a root of lambda for one beta variable, which is exact if p or
/// q is at most 2. In fact lambda is a product of p of them. Where the two differ noticeably, as
/// they do if v is not far above p, the statistic is first moved to the mean and variance that Rao
/// assumes.
RaoTest rao_test(double minus_log, double p, double q, double v) {
  if (v < p) return {NAN, NAN, NAN};
  const double sum = (p * p) + (q * q);
  const double root = sum > 5 ? std::sqrt(((p * p * q * q) - 4) / (sum - 5)) : 1;
  const double df = ((v - ((p - q + 1) / 2)) * root) - (p * q / 2) + 1;
  double statistic = minus_log / root;
  // Rao's error, in standard deviations, is of the order of sqrt(p q) (p^2 + q^2)^2 / v^4.
  if (std::min(p, q) > 2 && std::sqrt(p * q) * std::pow(sum / v / v, 2) > 0.01) {
    LogBetaMoments exact;
    for (int i = 0; i < static_cast<int>(p); ++i) exact.add((v - i) / 2, q / 2);
    LogBetaMoments assumed;
    assumed.add(df / 2, p * q / 2);
    // A shift of so many standard deviations raises a level of 5% to about 5.5%.
    constexpr double noticeable = 0.03;
    const double deviation = std::sqrt(exact.variance);
    if (deviation > 0 && exact.mean - (root * assumed.mean) > noticeable * deviation) {
      const double z = (minus_log - exact.mean) / deviation;
      statistic = std::max(assumed.mean + (z * std::sqrt(assumed.variance)), 0.0);
    }
  }
  const double f = std::expm1(statistic) * df / (p * q);
  return {f, df, f_tail(f, p * q, df)};
}

/// For each axis, Wilks' lambda and the tests that it and all later axes separate nothing.
void add_wilks(Summary& summary, const Manova& manova, double d) {
  const double rows = manova.within_df + ((manova.between_df - 1 - d) / 2);
  summary.wilks.resize(summary.eigenvalues.size());
  summary.rao.resize(summary.eigenvalues.size());
  double minus_log = 0;
  for (std::size_t a = summary.wilks.size(); a-- > 0;) {
    const auto j = static_cast<double>(a);
    minus_log += std::log1p(summary.eigenvalues[a]);
    const double p = d - j;
    const double q = manova.between_df - j;
    summary.wilks[a] = chi_squared_test(std::exp(-minus_log), rows * minus_log, p * q);
    summary.rao[a] = rao_test(minus_log, p, q, manova.within_df);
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

/// The mean and variance of v log det(S), for a covariance S of d standard normal features on v
/// degrees of freedom. The variance lacks the term 2 v d, which cancels in Box's M.
struct LogDeterminantMoments {
  double mean = 0;
  double variance = 0;

  // v^d det(S) is a product of chi-squared variables on v - i degrees of freedom.
  LogDeterminantMoments(double v, std::size_t d) {
    for (std::size_t column = 0; column < d; ++column) {
      const auto i = static_cast<double>(column);
      const double x = (v - i) / 2;
      const LogGammaRemainders rest(x);
      mean += v * (rest.mean + std::log1p(-i / v));
      variance += ((v / x) * (v / x) * rest.scaled_variance) + (i * (v / x));
    }
  }
};

/// The tail of M in the scaled chi-squared distribution that has M's exact mean and variance. The
/// pooled determinant is independent of M, so its variance is subtracted.
double box_tail(double m, const std::vector<double>& sizes, double within_df, std::size_t d) {
  const LogDeterminantMoments pooled(within_df, d);
  double mean = pooled.mean;
  double variance = -pooled.variance;
  LogDeterminantMoments own(sizes[0] - 1, d);
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    if (k > 0 && sizes[k] != sizes[k - 1]) own = LogDeterminantMoments(sizes[k] - 1, d);
    mean -= own.mean;
    variance += own.variance;
  }
  return chi_squared_tail(2 * m * mean / variance, 2 * mean * mean / variance);
}

/// Adds Box's M test, or returns why it does not exist.
std::optional<Message> add_box(Summary& summary, const Manova& manova, const Gaussians& pooled,
                               const Execution& execution) {
  const Statistics& statistics = manova.statistics;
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
  summary.box_p_value = box_tail(m, weights, manova.within_df, pooled.rank());
  return std::nullopt;
}

}  // namespace

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Summary summarize(const Statistics& statistics, const Execution& execution) {
  const Manova manova(statistics);
  Solution solution = solve_pooled(manova.statistics, manova.within_df, execution);
  const Gaussians& pooled = gaussians_of(solution.model);
  Summary summary;
  summary.dropped = pooled.parameters.dropped;
  summary.warnings = std::move(solution.warnings);
  if (manova.weight_warning) summary.warnings.push_back(*manova.weight_warning);
  summary.class_sizes = manova.statistics.weights();
  summary.within_df = manova.within_df;
  TaskRunner runner(execution);
  add_axes(summary, manova, Projection(solution.model, statistics.classes(), execution), runner);
  add_wilks(summary, manova, static_cast<double>(pooled.rank()));
  add_univariate(summary, manova);
  if (const auto note = add_box(summary, manova, pooled, execution))
    summary.box_notes.push_back(warning_of(Warning::Cause::small_sample, *note));
  return summary;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
