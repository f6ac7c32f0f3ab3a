// Each step fills the holes with their conditional means, gathers the rows as any others, and adds
// the holes' conditional covariances. A pattern of holes is factored when it is met, and not kept.

#include "fit/expectation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "fit/fixed_point.hpp"
#include "fit/working_gaussian.hpp"
#include "gaussian/dependence.hpp"
#include "gaussian/holes.hpp"

namespace discriminant::detail {
namespace {

/// The rows that have holes, with equal patterns side by side.
class HoledRows {
 public:
  struct Row {
    std::size_t index;
    std::size_t first;  // of its columns
    std::size_t count;
    std::uint64_t pattern;  // a hash of them
  };

  /// Zeroes the NaN. Columns whose deviation is 0 have no holes.
  HoledRows(const Group& group, const VectorXd& deviations) {
    std::vector<std::uint32_t> found(group.features);
    const Buffer zeros(group.stride);
    for (std::size_t i = 0; i < group.rows(); ++i) {
      const std::size_t count =
          take_holes(group.row(i), zeros.data(), deviations, group.row(i), found.data()).count;
      if (count == 0) continue;
      Row& row = rows_.emplace_back(Row{i, columns_.size(), count, 0});
      for (std::size_t a = 0; a < count; ++a) {
        row.pattern = (row.pattern + found[a] + 1) * 0x9e3779b97f4a7c15U;
        columns_.push_back(found[a]);
      }
      most_ = std::max(most_, count);
    }
    // Rows of one count also take the same branches.
    std::sort(rows_.begin(), rows_.end(), [](const Row& a, const Row& b) {
      return std::tie(a.count, a.pattern, a.index) < std::tie(b.count, b.pattern, b.index);
    });
  }

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] std::size_t most() const { return most_; }
  [[nodiscard]] Holes holes(const Row& row) const { return {&columns_[row.first], row.count}; }
  [[nodiscard]] bool are_alike(const Row& a, const Row& b) const {
    const std::uint32_t* own = &columns_[a.first];
    return a.pattern == b.pattern && a.count == b.count &&
           std::equal(own, own + a.count, &columns_[b.first]);
  }

 private:
  std::vector<Row> rows_;
  std::vector<std::uint32_t> columns_;
  std::size_t most_ = 0;
};

/// What filling some rows leaves over, summed by weight.
struct Uncertainty {
  VectorXd covariance;
  double log_determinants = 0;  // of the covariance of each row's observed cells
};

/// Its parameters are the means and then the packed covariance, in the first deviations.
class Expectation {
 public:
  Expectation(const Group& group, const VectorXd& variances, VectorXd prior,
              const Execution& execution)
      : group_(group),
        execution_(execution),
        runner_(execution),
        packing_{Form::full, group.features},
        constant_(constant_columns(variances)),
        deviations_(deviations_of(variances)),
        holed_(group, deviations_),
        holed_weights_(group.rows()),
        complete_(gather_complete()),
        prior_(std::move(prior)) {
    const std::size_t seen = complete_.moments().seen_classes();
    const std::size_t freedom = group.rows() - holed_.rows().size() - seen;
    if (freedom < group.features - constant_.size()) prior_weight_ = group.unit_weight();
    prior_(constant_).setZero();
  }

  Likeliest run(double tolerance) {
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
    const auto descend = [&](const VectorXd& from) {
      std::optional<Descent> descent = step(from.cwiseProduct(units));
      if (descent) descent->next.array() /= units.array();
      return descent;
    };
    const bool converged = find_fixed_point(x, descend, tolerance);
    x.array() *= units.array();
    return {means_in(x), without_ridge(x.tail(entries)), converged};
  }

 private:
  [[nodiscard]] VectorXd deviations_of(const VectorXd& variances) const {
    VectorXd deviations = variances.cwiseSqrt();
    deviations(constant_).setZero();
    return deviations;
  }

  /// Also moves the other rows' weights to `holed_weights_`.
  Statistics gather_complete() {
    std::vector<double> weights(group_.weights, group_.weights + group_.rows());
    for (const HoledRows::Row& row : holed_.rows())
      std::swap(weights[row.index], holed_weights_[row.index]);
    return {group_.batch(weights.data()), group_.classes, Scatter::pooled, execution_};
  }

  [[nodiscard]] MatrixXd means_in(const VectorXd& parameters) const {
    return MatrixXd::Map(parameters.data(), index(group_.features), index(group_.classes));
  }

  /// The loss is minus twice the mean log likelihood, less a constant.
  std::optional<Descent> step(const VectorXd& parameters) {
    const MatrixXd means = means_in(parameters);
    const VectorXd covariance = parameters.tail(index(packing_.entries()));
    const std::optional<Whitener> whitener =
        ridged_whitener(covariance, packing_, constant_, runner_);
    if (!whitener) return std::nullopt;
    const InverseCovariance inverse(*whitener, Form::full, runner_);
    const Uncertainty left = fill_all(means, inverse);
    Statistics filled(group_.batch(holed_weights_.data()), group_.classes, Scatter::pooled,
                      execution_);
    filled.merge(complete_, 0, execution_);

    const MatrixXd next_means = means_of(filled.moments());
    VectorXd scatter = pooled_entries(filled.moments(), 1, runner_);
    double loss = left.log_determinants + ((complete_.moments().total_weight() + prior_weight_) *
                                           whitener->log_determinant());
    loss += whitener->solve(next_means - means, runner_)
                .squared_lengths.dot(VectorXd::Map(filled.weights().data(), means.cols()));
    for (Index i = 0, at = 0; i < means.rows(); ++i) {
      scatter[at] += prior_weight_ * prior_[i];
      for (Index j = i; j < means.rows(); ++j) {
        loss +=
            (i == j ? 1 : 2) * (scatter[at++] * whitener->gains()[i]) * inverse.scaled_entry(j, i);
      }
    }
    const double weight = filled.moments().total_weight() + prior_weight_;
    VectorXd next(parameters.size());
    next << next_means.reshaped(), (scatter + left.covariance) / weight;
    const double inflation = whitener->gains().cwiseProduct(deviations_).squaredNorm();
    return Descent{
        std::move(next), loss / weight,
        8 * std::numeric_limits<double>::epsilon() * (inflation + std::abs(loss / weight))};
  }

  Uncertainty fill_all(const MatrixXd& means, const InverseCovariance& inverse) {
    // The parts' matrices take less memory than the rows.
    const std::size_t count = holed_.rows().size();
    std::vector<Uncertainty> parts(
        std::clamp<std::size_t>(count / std::max<std::size_t>(group_.features, 1024), 1, 64));
    runner_.run(parts.size(), runner_.workers_for(parts.size()),
                [&](std::size_t /*worker*/, std::size_t i) {
                  parts[i] = fill(count * i / parts.size(), count * (i + 1) / parts.size(), means,
                                  inverse);
                });
    for (std::size_t i = 1; i < parts.size(); ++i) {
      parts[0].covariance += parts[i].covariance;
      parts[0].log_determinants += parts[i].log_determinants;
    }
    return std::move(parts[0]);
  }

  Uncertainty fill(std::size_t first, std::size_t end, const MatrixXd& means,
                   const InverseCovariance& inverse) {
    Uncertainty left{VectorXd::Zero(index(packing_.entries()))};
    std::vector<double> scratch(HoleBlock::scratch_size(holed_.most(), Form::full));
    VectorXd r(means.rows());
    const std::vector<HoledRows::Row>& rows = holed_.rows();
    while (first < end) {
      const HoledRows::Row& model = rows[first];
      const Holes holes = holed_.holes(model);
      if (holes.count > 32 || first % 256 == 0) runner_.checkpoint();
      HoleBlock block(inverse, holes, scratch.data());
      double weight = 0;
      for (; first < end && holed_.are_alike(rows[first], model); ++first) {
        const double* later = group_.row(rows[std::min(first + 4, end - 1)].index);
        for (std::size_t j = 0; j < group_.features; j += panel) __builtin_prefetch(later + j);
        const std::size_t i = rows[first].index;
        const auto mean = means.col(index(group_.class_of(i)));
        double* cells = group_.row(i);
        r = VectorXd::Map(cells, r.size()) - mean;
        for (std::size_t a = 0; a < holes.count; ++a) r[holes.columns[a]] = 0;
        block.fill(r.data());
        for (std::size_t a = 0; a < holes.count; ++a) {
          const std::uint32_t j = holes.columns[a];
          cells[j] = mean[j] + r[j];
        }
        weight += group_.weights[i];
      }
      left.log_determinants += weight * block.observed_log_determinant();
      std::move(block).add_covariance(weight, left.covariance.data());
    }
    return left;
  }

  /// The ridge leaves collinear columns a little variance of their own, which would hide them from
  /// the solve. C P C takes it away, where P is the inverse on the other columns.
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
  HoledRows holed_;
  std::vector<double> holed_weights_;
  Statistics complete_;
  VectorXd prior_;
  double prior_weight_ = 0;
};

}  // namespace

Likeliest maximize_likelihood(const Group& group, const VectorXd& variances, const VectorXd& prior,
                              double tolerance, const Execution& execution) {
  return Expectation(group, variances, prior, execution).run(tolerance);
}

}  // namespace discriminant::detail
