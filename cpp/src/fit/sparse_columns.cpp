#include "fit/sparse_columns.hpp"

#include <algorithm>
#include <cmath>

#include "gaussian/matrices.hpp"

namespace discriminant::detail {
namespace {

using Counts = Eigen::ArrayXd;

/// What one class's rows show of each column. Weights do not count, since a heavy value has no more
/// variation than a light one.
struct Observations {
  Counts counts;
  Counts least;
  Counts greatest;
};

Observations observe(const Group& all, std::size_t k, TaskRunner& runner) {
  const Counts zeros = Counts::Zero(index(all.features));
  Observations found{zeros, zeros + HUGE_VAL, zeros - HUGE_VAL};
  for (std::size_t i = all.start(k); i < all.start(k + 1); ++i) {
    if (i % 256 == 0) runner.checkpoint();
    const double* values = all.row(i);
    for (Index j = 0; j < zeros.size(); ++j) {
      found.counts[j] += std::isnan(values[j]) ? 0 : 1;
      found.least[j] = values[j] < found.least[j] ? values[j] : found.least[j];
      found.greatest[j] = values[j] > found.greatest[j] ? values[j] : found.greatest[j];
    }
  }
  return found;
}

/// The degrees of freedom below which a column of one covariance is too sparse, given those of each
/// column and of the rows.
///
/// In simulations, a column starts to help at about 6, and 3 more for each other column on which EM
/// regresses it. One that has a quarter as many as the fullest column stays all the same, because
/// the rows are then few or the whole table is sparse.
double least_freedom(const Counts& freedoms, std::size_t of_rows, Form form) {
  const bool regressed = form == Form::full && index(of_rows) >= freedoms.size();
  const double useful = 6 + (regressed ? 3 * static_cast<double>(freedoms.size() - 1) : 0);
  return std::min(useful, freedoms.maxCoeff() / 4);
}

}  // namespace

std::vector<std::size_t> sparse_columns(const Group& all, Structure structure, TaskRunner& runner) {
  std::vector<bool> sparse(all.features);
  Counts pooled = Counts::Zero(index(all.features));
  Counts varying_classes = pooled;
  // The rows of the classes whose mean rests on under five values, although they have far more.
  Counts rows_of_poor_means = pooled;
  for (std::size_t k = 0; k < all.classes; ++k) {
    const auto [counts, least_values, greatest_values] = observe(all, k, runner);
    const Counts own = (counts - 1).max(0.0);
    pooled += own;
    const std::size_t rows = all.start(k + 1) - all.start(k);
    varying_classes += (least_values < greatest_values).cast<double>();
    const auto is_poor = counts > 0 && counts < std::min(5.0, counts.maxCoeff() / 4);
    rows_of_poor_means += is_poor.cast<double>() * static_cast<double>(rows);
    if (!structure.per_class || rows == 0) continue;
    // A column that just one class never has may be what marks that class, and is refused later.
    const double least = least_freedom(own, rows - 1, structure.form);
    for (Index j = 0; j < own.size(); ++j) {
      if (counts[j] > 0 && own[j] < least) sparse[size(j)] = true;
    }
  }
  const double least = least_freedom(pooled, all.freedom(), structure.form);
  const double quarter_of_fullest = pooled.maxCoeff() / 4;
  std::vector<std::size_t> columns;
  for (std::size_t j = 0; j < all.features; ++j) {
    const double freedom = pooled[index(j)];
    const bool poor_means = 10 * rows_of_poor_means[index(j)] >= static_cast<double>(all.rows());
    // A few values that happen to agree within each class would make a perfect separator.
    const bool no_variation = varying_classes[index(j)] == 0 && freedom < quarter_of_fullest;
    if (sparse[j] || freedom < least || poor_means || no_variation) columns.push_back(j);
  }
  return columns;
}

void make_constant(const Group& all, std::size_t j) {
  double mean = 0;
  double count = 0;
  for (std::size_t i = 0; i < all.rows(); ++i) {
    const double value = all.row(i)[j];
    if (!std::isnan(value)) mean += (value - mean) / ++count;
  }
  for (std::size_t i = 0; i < all.rows(); ++i) all.row(i)[j] = mean;
}

}  // namespace discriminant::detail
