#include "fit/missing_cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <tuple>

#include "fit/expectation.hpp"
#include "fit/fixed_point.hpp"
#include "fit/sparse_columns.hpp"
#include "solve/findings.hpp"
#include "support/checks.hpp"
#include "support/exact_sum.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Of each column's own cells, features by classes.
struct Observed {
  /// Centres the rows on these means.
  Observed(const Group& rows, TaskRunner& runner)
      : origins(MatrixXd::Zero(index(rows.features), index(rows.classes))),
        shifts(origins),
        weights(origins),
        squares(origins),
        class_weights(VectorXd::Zero(origins.cols())) {
    const std::size_t worth = rows.rows() * rows.features / 100'000;
    runner.run(rows.classes, runner.workers_for(std::min(rows.classes, worth)),
               [&](std::size_t /*worker*/, std::size_t k) { centre(rows, k); });
  }

  /// For some classes together.
  [[nodiscard]] VectorXd variances(const Group& group) const {
    return (sum(squares, group).array() /
            sum(weights, group).array().max(std::numeric_limits<double>::min()));
  }
  [[nodiscard]] VectorXd shares(const Group& group) const {
    double total = 0;
    for (std::size_t k = 0; k < group.classes; ++k)
      total += class_weights[index(group.first_class + k)];
    return sum(weights, group) / total;
  }

  // A mean is one of its cells plus a shift, which keeps an offset out of the sums.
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
    // Threads would share the lines of the matrices.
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
      double* cells = rows.row(i);
      const double own = rows.weights[i];
      total += own;
      for (Index j = 0; j < weight.size(); ++j) {
        const double x = cells[j] -= origin[j];
        weight[j] += std::isnan(x) ? 0 : own;
        shift[j] += own * (std::isnan(x) ? 0 : x);
      }
    }
    shift = (weight.array() > 0).select(shift.cwiseQuotient(weight), 0);
    for (std::size_t i = rows.start(k); i < end; ++i) {
      double* cells = rows.row(i);
      const double own = rows.weights[i];
      for (Index j = 0; j < weight.size(); ++j) {
        const double x = cells[j] -= shift[j];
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

/// Puts the holes at their class's mean, and stretches each column back to the variance of its own
/// cells. For a diagonal covariance that is where EM ends.
void fill_with_means(const Group& group, const VectorXd& shares) {
  const VectorXd stretches = (shares.array() > 0).select(shares.array().rsqrt(), 0);
  for (std::size_t i = 0; i < group.rows(); ++i) {
    double* cells = group.row(i);
    for (Index j = 0; j < shares.size(); ++j)
      cells[j] = std::isnan(cells[j]) ? 0 : cells[j] * stretches[j];
  }
}

/// Makes the group's moments those of its estimate.
void adopt(const Likeliest& estimate, std::size_t first_class, Moments& moments) {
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

void uncentre(Moments& moments, const Observed& observed) {
  for (std::size_t k = 0; k < moments.classes; ++k) {
    for (std::size_t j = 0; j < moments.features; ++j) {
      const std::size_t i = (k * moments.stride) + j;
      const double small =
          observed.shifts(index(j), index(k)) + moments.means[i] + moments.mean_remainders[i];
      std::tie(moments.means[i], moments.mean_remainders[i]) =
          exact_sum(observed.origins(index(j), index(k)), small);
    }
  }
}

Warning unconverged(const Group& group, const Observed& observed, Structure structure) {
  Index sparsest = 0;
  observed.shares(group).minCoeff(&sparsest);
  const Message owner = structure.per_class ? class_named(group.first_class).to_message()
                                            : Argument("the pooled covariance").to_message();
  return warning_of(
      Warning::Cause::not_converged,
      format("EM did not converge in {} steps for {}, so the model is not quite the most likely "
             "one; leave out the columns that are mostly missing, such as {}.",
             most_descents, owner, column_named(size(sparsest))));
}

/// The warning for the first column that is mostly missing, and left with too few cells for a
/// class's mean or for its regression on the other columns.
std::optional<Warning> sparse_column(const Group& all, const Observed& observed,
                                     Structure structure) {
  const double unit = all.unit_weight();
  const auto doubt = [&](Index j, double weight, double total, const Message& owner) {
    return warning_of(Warning::Cause::small_sample,
                      "Only a few rows have {}: {} of the {} in {}. What the model learns of it is "
                      "mostly noise, and is apt to spoil the predictions; leave the column out.",
                      column_named(size(j)), std::lround(weight / unit), std::lround(total / unit),
                      owner);
  };
  const auto is_scant = [&](double weight, double total, double classes, bool regressed) {
    const double least_freedom = regressed ? 3 * static_cast<double>(all.features) : 0;
    return 2 * weight < total && (weight / unit) - classes < std::max(least_freedom, 4.0);
  };
  const bool full = !structure.diagonal();
  for (std::size_t k = 0; k < all.classes; ++k) {
    Index j = 0;
    const double weight = observed.weights.col(index(k)).minCoeff(&j);
    const double total = observed.class_weights[index(k)];
    const bool regressed =
        full && structure.per_class && all.start(k + 1) - all.start(k) > all.features;
    if (is_scant(weight, total, 1, regressed))
      return doubt(j, weight, total, class_named(k).to_message());
  }
  Index j = 0;
  const double weight = observed.weights.rowwise().sum().minCoeff(&j);
  const double total = observed.class_weights.sum();
  const auto classes = static_cast<double>(all.rows() - all.freedom());
  if (!is_scant(weight, total, classes, full && all.freedom() >= all.features)) return std::nullopt;
  return doubt(j, weight, total, format("the table"));
}

Completed complete(SortedRows& rows, const Completion& completion, const Execution& execution) {
  const Structure structure = completion.structure;
  TaskRunner runner(execution);
  const Group all = rows.all();
  std::vector<double> epsilons = rows.epsilons();
  if (const auto& dropping = completion.dropping) {
    for (const std::size_t j : sparse_columns(all, *dropping, runner)) {
      make_constant(all, j);
      epsilons[j] = Moments::unobserved;
    }
  }
  const Observed observed(all, runner);
  const VectorXd pooled = observed.variances(all);
  for (Index j = 0; j < pooled.size(); ++j) {
    const bool finite = std::isfinite(pooled[j]) && observed.shifts.row(j).allFinite();
    if (!finite) refuse_overflow(size(j));
  }

  std::vector<std::optional<Likeliest>> estimates(structure.count(all.classes));
  std::vector<std::optional<Warning>> doubts(estimates.size());
  rows.for_each_group(structure, execution, [&](const Group& group, const Execution& own) {
    if (!has_nan(group.batch(group.weights).rows)) return;
    // With fewer rows than features the likelihood has no maximum, and the solve will regularise.
    if (structure.diagonal() || group.freedom() < group.features)
      return fill_with_means(group, observed.shares(group));
    const Likeliest& estimate = estimates[group.first_class].emplace(
        maximize_likelihood(group, observed.variances(group), pooled, completion.tolerance, own));
    if (!estimate.converged) doubts[group.first_class] = unconverged(group, observed, structure);
  });

  Batch filled = all.batch(all.weights);
  filled.epsilons = std::move(epsilons);
  Completed result{Statistics(filled, all.classes, completion.scatter, execution)};
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    if (const auto& estimate = estimates[i]) adopt(*estimate, i, result.statistics.moments());
    if (const auto& doubt = doubts[i]; doubt && result.warnings.empty())
      result.warnings.push_back(*doubt);
  }
  uncentre(result.statistics.moments(), observed);
  if (auto doubt = sparse_column(all, observed, structure)) result.warnings.push_back(*doubt);
  result.cells = observed.weights;
  return result;
}

}  // namespace

Completed gather_incomplete(const Batch& batch, std::size_t classes, const Completion& completion,
                            const Execution& execution) {
  try {
    return {Statistics(batch, classes, completion.scatter, execution)};
  } catch (const NotFiniteError&) {
    SortedRows rows(batch, classes, true, execution);
    return complete(rows, completion, execution);
  }
}

}  // namespace discriminant::detail
