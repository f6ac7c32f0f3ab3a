#include "statistics/limits.hpp"

#include <algorithm>
#include <cmath>

#include "statistics/moments.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

constexpr auto max_bytes = static_cast<double>(max_statistics_bytes);

/// The largest number of rows for which the low-rank form is used; 0 if it never is.
std::size_t max_low_rank_rows(std::size_t features, std::size_t classes, Structure structure) {
  if (structure.diagonal() || features <= max_always_dense_features) return 0;
  // One triangular matrix takes as much memory as d / 2 rows. Several matrices justify more rows,
  // but beyond d rows the low-rank solve is no longer faster.
  const std::size_t matrices = structure.count(classes);
  if (matrices_fit(features, classes, structure)) return features * matrices / (matrices + 1);
  const double left =
      max_bytes - Moments::bytes(features, classes, {structure.per_class, Form::diagonal});
  const double rows = left / static_cast<double>(row_stride(features) * sizeof(double));
  return std::min({features, max_full_features, static_cast<std::size_t>(std::max(rows, 0.0))});
}

void check_counts(std::size_t features, std::size_t classes) {
  if (features == 0 || classes == 0)
    fail(Cause::shape, "statistics need at least one feature and one class");
  if (features > max_diagonal_features) {
    fail(Cause::limit,
         "{} features are past the limit of {}; select fewer, and check that each row of X is one "
         "sample",
         features, max_diagonal_features);
  }
  if (classes > max_classes)
    fail(Cause::limit,
         "{} classes are past the limit of {}; check that the labels are classes, or merge some",
         classes, max_classes);
}

}  // namespace

bool matrices_fit(std::size_t features, std::size_t classes, Structure structure) {
  return (structure.diagonal() || features <= max_full_features) &&
         Moments::bytes(features, classes, structure) <= max_bytes;
}

bool is_low_rank(std::size_t features, std::size_t classes, Structure structure, std::size_t rows) {
  const std::size_t max_rows = max_low_rank_rows(features, classes, structure);
  return max_rows > 0 && rows <= max_rows;
}

double bytes_for(std::size_t features, std::size_t classes, Structure structure, std::size_t rows) {
  if (!is_low_rank(features, classes, structure, rows))
    return Moments::bytes(features, classes, structure);
  return Moments::bytes(features, classes, {structure.per_class, Form::diagonal}) +
         static_cast<double>(rows * row_stride(features) * sizeof(double));
}

void check_matrices(std::size_t features, std::size_t classes, Structure structure, bool of_rows) {
  check_counts(features, classes);
  if (matrices_fit(features, classes, structure)) return;
  const std::size_t rows = of_rows ? max_low_rank_rows(features, classes, structure) : 0;
  const Message fewer_rows = rows > 0 ? format(", or give at most {} rows", rows) : Message();
  if (!structure.diagonal() && features > max_full_features) {
    fail(Cause::limit,
         "{} features are past the limit of {} for a full covariance; use NaiveLDA or NaiveQDA, or "
         "select fewer features{}",
         features, max_full_features, fewer_rows);
  }
  constexpr double gibibyte = 1U << 30U;
  const double bytes = Moments::bytes(features, classes, structure);
  fail(Cause::limit,
       "the statistics of {} classes and {} features would take {} GiB, past the limit of {} GiB; "
       "use fewer of either, or a model with a pooled or diagonal covariance{}",
       classes, features, std::ceil(10 * bytes / gibibyte) / 10, max_statistics_bytes >> 30U,
       fewer_rows);
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void check_limits(std::size_t features, std::size_t classes, Scatter scatter, std::size_t rows) {
  check_counts(features, classes);
  const Structure structure = Structure::of(scatter);
  if (!is_low_rank(features, classes, structure, rows))
    check_matrices(features, classes, structure, true);
}

void check_limits(std::size_t features, std::size_t classes, Scatter scatter) {
  check_limits(features, classes, scatter, 0);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
