// EM for Gaussians with missing values, accelerated by SQUAREM.

#include "fit/em.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>

#include "gaussian/matrices.hpp"
#include "gaussian/missing_values.hpp"
#include "gaussian/rank.hpp"

namespace discriminant::detail {
namespace {

/// The result of one EM step, on parameters that are scaled to a magnitude near 1.
struct EmStep {
  VectorXd next;
  double loss;            ///< at the parameters before the step
  double rounding_error;  ///< the rounding error to expect in `next` and `loss`
};

/// Takes one EM step. Empty for invalid parameters, such as a covariance that is not positive
/// definite.
using EmStepFunction = std::function<std::optional<EmStep>(const VectorXd&)>;

// SQUAREM, the squared extrapolation that accelerates EM (Varadhan and Roland, 2008). Two EM steps
// from x give the first and second differences r and v. If the steps shrink geometrically, their
// limit is x + 2 a r + a^2 v, where a = |r| / |v|.

/// Moves x to within about `tolerance` of a fixed point of `em_step`. An extrapolation that raises
/// the loss is discarded. Returns false if x is still far from converged after `max_em_steps`
/// steps.
bool squarem(VectorXd& x, const EmStepFunction& em_step, double tolerance) {
  constexpr double growth = 4;
  constexpr double harmless_error = 1e-3;
  // After this many steps the tolerance is relaxed: convergence this slow means that the likelihood
  // is too flat for small changes in the parameters to matter.
  constexpr std::size_t slow_steps = 200;
  double max_length = growth;
  double error = std::numeric_limits<double>::infinity();
  std::optional<EmStep> first = em_step(x);
  for (std::size_t steps = 1; first && steps < max_em_steps; steps += 3) {
    const std::optional<EmStep> second = em_step(first->next);
    if (!second) break;
    if (steps > slow_steps) tolerance = std::max(tolerance, harmless_error / 10);
    const VectorXd r = first->next - x;
    const VectorXd v = second->next - first->next - r;
    const double a = std::max(1.0, r.norm() / v.norm());
    const double step = r.lpNorm<Eigen::Infinity>();
    error = step * std::min(a, 1e3);
    // The loss must have levelled off too, because a variance that tends to 0 takes tiny steps
    // while the loss still falls.
    const bool has_levelled = first->loss - second->loss < std::max(1e-3, tolerance);
    if (has_levelled && (error <= tolerance || step <= second->rounding_error)) {
      x = second->next;
      return true;
    }
    const double length = std::min(a, max_length);
    std::optional<EmStep> extrapolated = em_step(x + (2 * length * r) + (length * length * v));
    first = extrapolated ? em_step(extrapolated->next) : std::nullopt;
    if (extrapolated && first && first->loss <= second->loss + second->rounding_error) {
      x = std::move(extrapolated->next);
      if (length == max_length) max_length *= growth;
    } else {
      x = second->next;
      first = em_step(x);
      max_length = std::max(1.0, length / growth);
    }
  }
  return error <= harmless_error;
}

// The E step replaces the missing values with their conditional means. The M step accumulates the
// filled rows like any others, and adds the conditional covariances of the missing values. The
// matrix of each missingness pattern is factored once per step, and is not cached.

/// The rows with missing values, sorted so that rows with the same missingness pattern are
/// adjacent.
class IncompleteRows {
 public:
  struct Row {
    std::size_t index;
    std::size_t first;  // where its missing columns start in `columns_`
    std::size_t count;
    std::uint64_t pattern;  // a hash of its missing columns
  };

  /// Overwrites each NaN in the group with 0. A column whose standard deviation is 0 does not count
  /// as missing.
  IncompleteRows(const Group& group, const VectorXd& deviations) {
    std::vector<std::uint32_t> found(group.features);
    const Buffer zeros(group.stride);
    for (std::size_t i = 0; i < group.rows(); ++i) {
      const std::size_t count = centre_and_find_missing(group.row(i), zeros.data(), deviations,
                                                        group.row(i), found.data())
                                    .count;
      if (count == 0) continue;
      Row& row = rows_.emplace_back(Row{i, columns_.size(), count, 0});
      for (std::size_t a = 0; a < count; ++a) {
        row.pattern = (row.pattern + found[a] + 1) * 0x9e3779b97f4a7c15U;
        columns_.push_back(found[a]);
      }
      max_missing_ = std::max(max_missing_, count);
    }
    // Sorting by the number of missing values first also helps branch prediction.
    std::sort(rows_.begin(), rows_.end(), [](const Row& a, const Row& b) {
      return std::tie(a.count, a.pattern, a.index) < std::tie(b.count, b.pattern, b.index);
    });
  }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] std::size_t max_missing() const { return max_missing_; }
  [[nodiscard]] MissingColumns missing_columns(const Row& row) const {
    return {&columns_[row.first], row.count};
  }
  [[nodiscard]] bool same_pattern(const Row& a, const Row& b) const {
    const std::uint32_t* own = &columns_[a.first];
    return a.pattern == b.pattern && a.count == b.count &&
           std::equal(own, own + a.count, &columns_[b.first]);
  }

 private:
  std::vector<Row> rows_;
  std::vector<std::uint32_t> columns_;
  std::size_t max_missing_ = 0;
};

/// The terms of the E step that the filled rows do not carry, as weighted sums over rows.
struct ConditionalSums {
  /// The conditional covariance of the missing values, packed.
  VectorXd covariance;
  // The log determinant of the covariance of each row's observed values.
  double log_determinants = 0;
};

/// EM for one group. The parameter vector holds the class means and then the packed covariance.
/// SQUAREM sees it divided by the initial standard deviations, so that its tolerance has no units.
class EmAlgorithm {
 public:
  EmAlgorithm(const Group& group, const VectorXd& variances, VectorXd prior,
              const Execution& execution)
      : group_(group),
        execution_(execution),
        runner_(execution),
        packing_{Form::full, group.features},
        constant_(constant_columns(variances)),
        deviations_(deviations_of(variances)),
        incomplete_(group, deviations_),
        incomplete_weights_(group.rows()),
        complete_(gather_complete()),
        prior_(std::move(prior)) {
    const std::size_t seen = complete_.moments().seen_classes();
    const std::size_t df = group.rows() - incomplete_.rows().size() - seen;
    if (df < group.features - constant_.size()) prior_weight_ = group.unit_weight();
    prior_(constant_).setZero();
  }

  MlEstimate run(double tolerance) {
    const Index d = index(group_.features);
    const Index entries = index(packing_.entries());
    VectorXd scales = deviations_;
    scales(constant_).setOnes();
    VectorXd units = scales.replicate(index(group_.classes), 1);
    units.conservativeResize(units.size() + entries);
    VectorXd x = VectorXd::Zero(units.size());
    for (Index j = 0; j < d; ++j) {
      const Index at = units.size() - entries + index(packing_.start(size(j)));
      units.segment(at, d - j) = scales[j] * scales.tail(d - j);
      x[at] = deviations_[j] > 0 ? 1 : 0;
    }
    const auto em_step = [&](const VectorXd& from) {
      std::optional<EmStep> result = step(from.cwiseProduct(units));
      if (result) result->next.array() /= units.array();
      return result;
    };
    const bool converged = squarem(x, em_step, tolerance);
    x.array() *= units.array();
    return {means_in(x), without_ridge(x.tail(entries)), converged};
  }

 private:
  [[nodiscard]] VectorXd deviations_of(const VectorXd& variances) const {
    VectorXd deviations = variances.cwiseSqrt();
    deviations(constant_).setZero();
    return deviations;
  }

  /// Returns the statistics of the complete rows, which EM never changes. It also fills
  /// `incomplete_weights_`, which has the weights of the other rows and 0 for these.
  Statistics gather_complete() {
    std::vector<double> weights(group_.weights, group_.weights + group_.rows());
    for (const IncompleteRows::Row& row : incomplete_.rows())
      std::swap(weights[row.index], incomplete_weights_[row.index]);
    return {group_.batch(weights.data()), group_.classes, Scatter::pooled, execution_};
  }

  [[nodiscard]] MatrixXd means_in(const VectorXd& parameters) const {
    return MatrixXd::Map(parameters.data(), index(group_.features), index(group_.classes));
  }

  /// One EM step. Its loss is minus twice the mean log likelihood of the observed values, up to a
  /// constant. Empty if the covariance is not positive definite.
  std::optional<EmStep> step(const VectorXd& parameters) {
    const MatrixXd means = means_in(parameters);
    const VectorXd covariance = parameters.tail(index(packing_.entries()));
    const std::optional<Whitener> whitener =
        ridged_whitener(covariance, packing_, constant_, runner_);
    if (!whitener) return std::nullopt;
    const InverseCovariance inverse(*whitener, Form::full, runner_);
    const ConditionalSums sums = impute_all(means, inverse);
    Statistics filled(group_.batch(incomplete_weights_.data()), group_.classes, Scatter::pooled,
                      execution_);
    filled.merge(complete_, 0, execution_);

    const MatrixXd next_means = means_of(filled.moments());
    VectorXd scatter = pooled_entries(filled.moments(), 1, runner_);
    double loss = sums.log_determinants + ((complete_.moments().total_weight() + prior_weight_) *
                                           whitener->log_determinant());
    loss += whitener->solve(next_means - means, runner_)
                .squared_lengths.dot(VectorXd::Map(filled.weights().data(), means.cols()));
    for (Index i = 0, at = 0; i < means.rows(); ++i) {
      scatter[at] += prior_weight_ * prior_[i];
      for (Index j = i; j < means.rows(); ++j) {
        loss += (i == j ? 1 : 2) * (scatter[at++] * whitener->root_precisions()[i]) *
                inverse.scaled_entry(j, i);
      }
    }
    const double weight = filled.moments().total_weight() + prior_weight_;
    VectorXd next(parameters.size());
    next << next_means.reshaped(), (scatter + sums.covariance) / weight;
    const double inflation = whitener->root_precisions().cwiseProduct(deviations_).squaredNorm();
    return EmStep{
        std::move(next), loss / weight,
        8 * std::numeric_limits<double>::epsilon() * (inflation + std::abs(loss / weight))};
  }

  ConditionalSums impute_all(const MatrixXd& means, const InverseCovariance& inverse) {
    // Each part sums into its own covariance matrix. With at least as many rows in a part as
    // features, those matrices take less memory than the rows do.
    const std::size_t count = incomplete_.rows().size();
    std::vector<ConditionalSums> parts(
        std::clamp<std::size_t>(count / std::max<std::size_t>(group_.features, 1024), 1, 64));
    runner_.run(parts.size(), runner_.workers_for(parts.size()),
                [&](std::size_t /*worker*/, std::size_t i) {
                  parts[i] = impute(count * i / parts.size(), count * (i + 1) / parts.size(), means,
                                    inverse);
                });
    for (std::size_t i = 1; i < parts.size(); ++i) {
      parts[0].covariance += parts[i].covariance;
      parts[0].log_determinants += parts[i].log_determinants;
    }
    return std::move(parts[0]);
  }

  /// The E step for the incomplete rows [first, end): imputes their missing values in place.
  ConditionalSums impute(std::size_t first, std::size_t end, const MatrixXd& means,
                         const InverseCovariance& inverse) {
    ConditionalSums sums{VectorXd::Zero(index(packing_.entries()))};
    std::vector<double> scratch(MissingBlock::scratch_size(incomplete_.max_missing(), Form::full));
    VectorXd r(means.rows());
    const std::vector<IncompleteRows::Row>& rows = incomplete_.rows();
    while (first < end) {
      const IncompleteRows::Row& representative = rows[first];
      const MissingColumns missing = incomplete_.missing_columns(representative);
      if (missing.count > 32 || first % 256 == 0) runner_.checkpoint();
      MissingBlock block(inverse, missing, scratch.data());
      double weight = 0;
      for (; first < end && incomplete_.same_pattern(rows[first], representative); ++first) {
        const double* later = group_.row(rows[std::min(first + 4, end - 1)].index);
        for (std::size_t j = 0; j < group_.features; j += panel) __builtin_prefetch(later + j);
        const std::size_t i = rows[first].index;
        const auto mean = means.col(index(group_.class_of(i)));
        double* values = group_.row(i);
        r = VectorXd::Map(values, r.size()) - mean;
        for (std::size_t a = 0; a < missing.count; ++a) r[missing.columns[a]] = 0;
        block.fill(r.data());
        for (std::size_t a = 0; a < missing.count; ++a) {
          const std::uint32_t j = missing.columns[a];
          values[j] = mean[j] + r[j];
        }
        weight += group_.weights[i];
      }
      sums.log_determinants += weight * block.observed_log_determinant();
      std::move(block).add_covariance(weight, sums.covariance.data());
    }
    return sums;
  }

  /// The ridge of `ridged_whitener` leaves collinear columns a little residual variance, which
  /// would hide the collinearity from `solve`. This removes it by replacing the covariance C with C
  /// P C, where P is the inverse of C on the columns that are not redundant.
  VectorXd without_ridge(VectorXd covariance) {
    const CovarianceView view(covariance.data(), packing_);
    const Index d = view.features();
    const VectorXd noise = collinear_noise(view);
    std::vector<std::size_t> left_out =
        find_dependence(view, noise, constant_, MatrixXd(d, 0), runner_).redundant;
    left_out.insert(left_out.end(), constant_.begin(), constant_.end());
    std::sort(left_out.begin(), left_out.end());
    left_out.erase(std::unique(left_out.begin(), left_out.end()), left_out.end());
    if (left_out == constant_) return covariance;
    const std::optional<Whitener> others = Whitener::of(view, left_out, runner_);
    if (!others) return covariance;
    MatrixXd whole(d, d);
    for (Index j = 0; j < d; ++j) whole.col(j) = view.column(j, runner_);
    whole = others->apply(whole, runner_);
    return VectorXd::Map(packed_entries(inner_products(whole, whole, runner_)).data(),
                         covariance.size());
  }

  const Group& group_;
  const Execution& execution_;
  TaskRunner runner_;
  Packing packing_;
  std::vector<std::size_t> constant_;
  VectorXd deviations_;
  IncompleteRows incomplete_;
  std::vector<double> incomplete_weights_;
  Statistics complete_;
  VectorXd prior_;
  double prior_weight_ = 0;
};

}  // namespace

MlEstimate maximize_likelihood(const Group& group, const VectorXd& variances, const VectorXd& prior,
                               double tolerance, const Execution& execution) {
  return EmAlgorithm(group, variances, prior, execution).run(tolerance);
}

MatrixXd means_of(const Moments& moments) {
  return MatrixXd::Map(moments.means.data(), index(moments.stride), index(moments.classes))
      .topRows(index(moments.features));
}

VectorXd pooled_entries(const Moments& moments, double divisor, TaskRunner& runner) {
  Covariance pooled(moments, {false, moments.structure.form});
  for (std::size_t k = 0; k < moments.scatter_count(); ++k) pooled.add_scatter(moments, k, divisor);
  pooled.pack(runner);
  return pooled.entries();
}

std::vector<std::size_t> constant_columns(const VectorXd& variances) {
  std::vector<std::size_t> columns;
  for (Index j = 0; j < variances.size(); ++j) {
    if (!std::isnormal(variances[j])) columns.push_back(size(j));
  }
  return columns;
}

std::optional<Whitener> ridged_whitener(VectorXd entries, Packing packing,
                                        const std::vector<std::size_t>& left_out,
                                        TaskRunner& runner) {
  if (!entries.allFinite()) return std::nullopt;
  const CovarianceView view(entries.data(), packing);
  std::optional<Whitener> whitener = Whitener::of(view, left_out, runner);
  if (whitener && exceeds_noise(*whitener, collinear_noise(view))) return whitener;
  for (std::size_t j = 0; j < packing.features; ++j)
    entries[index(packing.start(j))] *= 1 + (collinear_fraction / 100);
  return Whitener::of(view, left_out, runner);
}

}  // namespace discriminant::detail
