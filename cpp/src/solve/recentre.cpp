// Adaptation without labels. The rows are a mixture of the model's classes, all shifted by one
// vector and in unknown shares. Without estimating the shares, rows that are mostly of one class
// would be taken for a shift towards it.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "discriminant/adapt.hpp"
#include "score/scorer.hpp"
#include "solve/adaptation.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"
#include "support/two_sum.hpp"

namespace discriminant::detail {
namespace {

void add_to_mean(double& mean, double& remainder, double step) {
  std::tie(mean, remainder) = two_sum(mean, remainder + step);
}

Gaussians shifted(Gaussians gaussians, const VectorXd& shift) {
  Parameters& parameters = gaussians.parameters;
  for (std::size_t i = 0; i < parameters.means.size(); ++i)
    add_to_mean(parameters.means[i], parameters.mean_remainders[i], shift[index(i) % shift.size()]);
  return gaussians;
}

/// The means of few rows lie further apart than new rows bear out, which EM would take for rows of
/// a single class. So this splits the temperature into its two causes: it shrinks the means towards
/// their centre, and keeps only the part that is due to the new rows' wider spread.
Gaussians as_new_rows_see_it(Gaussians gaussians) {
  Calibration& calibration = gaussians.parameters.calibration;
  if (calibration.temperature == 1) return gaussians;
  const double spread = std::min(calibration.temperature,
                                 row_noise(gaussians) / static_cast<double>(gaussians.rank()));
  const double signal = spread / calibration.temperature;
  calibration = {spread, {}, calibration.one_row_offset};
  std::vector<double> shares = gaussians.parameters.weights;
  VectorXd::Map(shares.data(), gaussians.classes()) /=
      std::accumulate(shares.begin(), shares.end(), 0.0);
  const MatrixXd deviations = gaussians.means_about(gaussians.centre(shares));
  MatrixXd::Map(gaussians.parameters.means.data(), gaussians.features(), gaussians.classes()) -=
      (1 - signal) * deviations;
  return gaussians;
}

/// EM for the shift and the shares.
class ShiftEstimator {
 public:
  struct Estimate {
    VectorXd shift;
    VectorXd shares;
  };

  ShiftEstimator(const Model& model, const Table& rows, const Execution& execution)
      : gaussians_(as_new_rows_see_it(gaussians_of(model))),
        rows_(rows),
        execution_(execution),
        runner_(execution),
        origin_(gaussians_.means().col(0)),
        means_(gaussians_.means_about(origin_)),
        sums_(VectorXd::Zero(origin_.size())),
        observed_(sums_) {
    decision_.marginalize = model.decision().marginalize;
    VectorXd row(origin_.size());
    for (std::size_t i = 0; i < rows.rows; ++i) {
      if (i % 256 == 0) runner_.checkpoint();
      read_row(rows, i, row.data());
      if (!row.allFinite()) {
        check_finite_row(rows, i, decision_.marginalize);
        incomplete_.push_back(i);
      }
      sums_ += row.array().isNaN().select(0, row - origin_).matrix();
      observed_ += (!row.array().isNaN()).cast<double>().matrix();
      for (std::size_t j = 0; are_whole_ && j < rows.columns; ++j)
        are_whole_ = !is_narrow(gaussians_, j) || !(std::abs(std::remainder(row[index(j)], 1)) > 0);
    }
  }

  [[nodiscard]] bool are_whole() const { return are_whole_; }

  /// The likelihood has a local maximum for each way to match the classes with clusters of rows. So
  /// EM starts both from no shift and from the shift that the old shares imply. The second must fit
  /// clearly better, since rows of one class fit every class equally well.
  VectorXd shift(std::optional<double> keep) {
    constexpr double clearly_better = 0.1;  // in the mean log density
    VectorXd shares = VectorXd::Map(gaussians_.parameters.weights.data(), means_.cols());
    shares /= shares.sum();
    const Estimate near = converge({VectorXd::Zero(sums_.size()), shares});
    const VectorXd implied = step_given(shares * static_cast<double>(rows_.rows), {});
    const Estimate far = converge({implied, shares});
    const Estimate& best = log_density(far) > log_density(near) + clearly_better ? far : near;
    // By default, the James-Stein share of the shift is taken for noise.
    const double noise = row_noise(gaussians_) / static_cast<double>(rows_.rows);
    const double length = squared_length(best.shift);
    return best.shift * (1 - keep.value_or(length > noise ? noise / length : 1));
  }

 private:
  double squared_length(const VectorXd& shift) {
    const std::vector<double>& weights = gaussians_.parameters.weights;
    const Index commonest = std::max_element(weights.begin(), weights.end()) - weights.begin();
    return gaussians_.whitener(commonest).solve(shift, runner_).squared_lengths[0];
  }

  Model model_at(const Estimate& estimate) {
    Decision decision = decision_;
    decision.priors.emplace(estimate.shares.begin(), estimate.shares.end());
    return model_of(shifted(gaussians_, estimate.shift), decision, runner_, Screening::never);
  }

  /// Calls `visit(first, values)` for chunks of rows, with a column of values for each row.
  template <class Visit>
  void score(const Estimate& estimate, Output output, const Visit& visit) {
    const Model model = model_at(estimate);
    const std::size_t chunk = 1 + ((std::size_t{1} << 21U) / model.classes());
    for (std::size_t first = 0; first < rows_.rows; first += chunk) {
      runner_.checkpoint();
      const Table part = slice(rows_, first, std::min(chunk, rows_.rows - first));
      MatrixXd values(model.columns(output), part.rows);
      model.score(part, output, values.data(), execution_);
      visit(first, values);
    }
  }

  double log_density(const Estimate& estimate) {
    double total = 0;
    score(estimate, Output::log_density,
          [&](std::size_t /*first*/, const MatrixXd& values) { total += values.sum(); });
    return total / static_cast<double>(rows_.rows);
  }

  /// The mean residual of each column's observed values, given each class's expected rows. `unseen`
  /// is the part of the means' sum that belongs to missing values. A column without values stays.
  [[nodiscard]] VectorXd step_given(const VectorXd& counts, const VectorXd& unseen) const {
    VectorXd expected = means_ * counts;
    if (unseen.size() > 0) {
      expected -= unseen;
    } else {
      expected = expected.cwiseProduct(observed_) / static_cast<double>(rows_.rows);
    }
    return (observed_.array() > 0).select((sums_ - expected).cwiseQuotient(observed_), 0);
  }

  // If the classes overlap, the rows hardly tell a shift from a change of shares, and small faults
  // of the model would decide. So the E step has weak priors: on the shares, a tenth of the rows at
  // the old ones; on the shift, the same variance in every direction, against at most 30 rows.
  Estimate converge(Estimate estimate) {
    constexpr int max_steps = 30;
    constexpr double tolerance = 1e-4;  // in standard deviations
    const VectorXd old_shares = estimate.shares;
    const double noise = row_noise(gaussians_) / std::min(static_cast<double>(rows_.rows), 30.0);
    for (int step = 0; step < max_steps; ++step) {
      VectorXd counts = VectorXd::Zero(means_.cols());
      VectorXd unseen = VectorXd::Zero(means_.rows());
      auto next = incomplete_.begin();
      const double length = squared_length(estimate.shift);
      const double believed = length > 0 ? length / (length + noise) : 0;
      score({believed * estimate.shift, estimate.shares}, Output::posterior,
            [&](std::size_t first, const MatrixXd& posteriors) {
              counts += posteriors.rowwise().sum();
              for (; next != incomplete_.end() && index(*next - first) < posteriors.cols();
                   ++next) {
                for (Index j = 0; j < unseen.size(); ++j) {
                  if (std::isnan(value_at(rows_, *next, size(j))))
                    unseen[j] += means_.row(j).dot(posteriors.col(index(*next - first)));
                }
              }
            });
      const VectorXd before = std::exchange(estimate.shift, step_given(counts, unseen));
      estimate.shares = (0.9 * counts / counts.sum()) + (0.1 * old_shares);
      if (squared_length(estimate.shift - before) < tolerance * tolerance) break;
    }
    return estimate;
  }

  Gaussians gaussians_;
  const Table& rows_;
  const Execution& execution_;
  TaskRunner runner_;
  Decision decision_;
  VectorXd origin_;
  MatrixXd means_;  // about the origin, as the sums are
  VectorXd sums_;
  VectorXd observed_;
  std::vector<std::size_t> incomplete_;
  bool are_whole_ = true;
};

void check_recentring(const Model& model, const Table& rows, std::optional<double> keep) {
  check_adaptation(model, rows.columns, {keep});
  require(rows.rows > 0, Cause::shape, "there are no rows to adapt to; at least one is needed");
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Statistics recentre(const Statistics& statistics, const Model& model, const Table& rows,
                    std::optional<double> keep_means, const Execution& execution) {
  check_recentring(model, rows, keep_means);
  ShiftEstimator estimator(model, rows, execution);
  const VectorXd shift = estimator.shift(keep_means);
  Statistics result = copy_to_adapt(statistics, model, estimator.are_whole());
  Moments& moments = result.moments();
  for (std::size_t k = 0; k < moments.classes; ++k) {
    for (std::size_t j = 0; moments.weights[k] > 0 && j < moments.features; ++j) {
      const std::size_t i = (k * moments.stride) + j;
      add_to_mean(moments.means[i], moments.mean_remainders[i], shift[index(j)]);
    }
  }
  return result;
}

Model recentre(const Model& model, const Table& rows, std::optional<double> keep_means,
               const Execution& execution) {
  check_recentring(model, rows, keep_means);
  const VectorXd shift = ShiftEstimator(model, rows, execution).shift(keep_means);
  TaskRunner runner(execution);
  return model_of(shifted(gaussians_of(model), shift), model.decision(), runner);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
