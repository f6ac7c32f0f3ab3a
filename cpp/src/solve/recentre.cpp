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
        precisions_(MatrixXd::Ones(means_.rows(), means_.cols())),
        start_{VectorXd::Zero(origin_.size()),
               VectorXd::Map(gaussians_.parameters.weights.data(), means_.cols())} {
    decision_.marginalize = model.decision().marginalize;
    start_.shares /= start_.shares.sum();
    for (Index k = 0; gaussians_.structure().per_class && k < means_.cols(); ++k) {
      for (Index j = 0; start_.shares[k] > 0 && j < means_.rows(); ++j) {
        if (!gaussians_.is_dropped(size(j)))
          precisions_(j, k) = 1 / gaussians_.covariance(size(k)).variance(j);
      }
    }
    for (std::size_t i = 0; i < rows.rows; ++i) {
      if (i % 256 == 0) runner_.checkpoint();
      check_finite_row(rows, i, decision_.marginalize);
      for (std::size_t j = 0; are_whole_ && j < rows.columns; ++j) {
        are_whole_ =
            !is_narrow(gaussians_, j) || !(std::abs(std::remainder(value_at(rows, i, j), 1)) > 0);
      }
    }
    find_artefacts();
  }

  [[nodiscard]] bool are_whole() const { return are_whole_; }

  /// The likelihood has a local maximum for each way to match the classes with clusters of rows. So
  /// EM starts both from no shift and from the shift that the old shares imply. The second must fit
  /// clearly better, since rows of one class fit every class equally well.
  VectorXd shift(std::optional<double> keep) {
    constexpr double clearly_better = 0.1;  // in the mean log density
    const Estimate near = converge(start_);
    Residuals residuals(means_.rows());
    const VectorXd centre = means_ * start_.shares;
    const VectorXd alike = VectorXd::Ones(means_.rows());
    for_each_row(start_, Output::log_density, [&](std::size_t i, const auto& /*density*/) {
      residuals.add(row(i), centre, alike, 1);
    });
    const Estimate far = converge({residuals.mean(), start_.shares});
    const Estimate& best = log_density(far) > log_density(near) + clearly_better ? far : near;
    // By default, the James-Stein share of the shift is taken for noise.
    const double noise = row_noise(gaussians_) / static_cast<double>(rows_.rows);
    const double length = squared_length(best.shift);
    return best.shift * (1 - keep.value_or(length > noise ? noise / length : 1));
  }

 private:
  /// Each column's weighted mean residual, over its observed values. It is 0 if there are none.
  class Residuals {
   public:
    explicit Residuals(Index d) : sums_(VectorXd::Zero(d)), weights_(sums_) {}

    void add(const VectorXd& row, const Eigen::Ref<const VectorXd>& mean,
             const Eigen::Ref<const VectorXd>& precisions, double share) {
      sums_ += share * row.array().isNaN().select(0, (row - mean).cwiseProduct(precisions));
      weights_ += share * row.array().isNaN().select(0, precisions);
    }
    [[nodiscard]] VectorXd mean() const {
      return (weights_.array() > 0).select(sums_.cwiseQuotient(weights_), 0);
    }

   private:
    VectorXd sums_;
    VectorXd weights_;
  };

  /// Row i, about the origin.
  const VectorXd& row(std::size_t i) {
    read_row(rows_, i, row_.data());
    return row_ -= origin_;
  }

  /// One row that is far enough away would move the mean by any amount. A class that has merely
  /// moved must not be left out, so only rows ten times as far as the median one count.
  void find_artefacts() {
    std::vector<double> distances;
    for_each_row(start_, Output::distance,
                 [&](std::size_t /*i*/, const auto& own) { distances.push_back(own.minCoeff()); });
    std::vector<double> sorted = distances;
    const auto median = sorted.begin() + index(sorted.size() / 2);
    std::nth_element(sorted.begin(), median, sorted.end());
    const double limit = 100 * std::max(*median, row_noise(gaussians_));
    for (std::size_t i = 0; i < rows_.rows; ++i) is_artefact_[i] = distances[i] > limit;
  }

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

  /// Calls `visit(i, values)` for each row that is not an artefact.
  template <class Visit>
  void for_each_row(const Estimate& estimate, Output output, const Visit& visit) {
    const Model model = model_at(estimate);
    const std::size_t chunk = 1 + ((std::size_t{1} << 21U) / model.classes());
    for (std::size_t first = 0; first < rows_.rows; first += chunk) {
      const Table part = slice(rows_, first, std::min(chunk, rows_.rows - first));
      MatrixXd values(model.columns(output), part.rows);
      model.score(part, output, values.data(), execution_);
      for (std::size_t i = 0; i < part.rows; ++i) {
        if (i % 256 == 0) runner_.checkpoint();
        if (!is_artefact_[first + i]) visit(first + i, values.col(index(i)));
      }
    }
  }

  double log_density(const Estimate& estimate) {
    double total = 0;
    for_each_row(estimate, Output::log_density,
                 [&](std::size_t /*i*/, const auto& density) { total += density[0]; });
    return total / static_cast<double>(rows_.rows);
  }

  // If the classes overlap, the rows hardly tell a shift from a change of shares, and small faults
  // of the model would decide. So the E step has weak priors: on the shares, a tenth of the rows at
  // the old ones; on the shift, the same variance in every direction, against at most 30 rows.
  // The M step weights each class's residuals by their precisions, as a narrow class tells the most
  // about the shift, and is lost by the smallest error in it.
  Estimate converge(Estimate estimate) {
    constexpr int max_steps = 30;
    constexpr double tolerance = 1e-4;  // in standard deviations
    constexpr double negligible = 1e-12;
    const double noise = row_noise(gaussians_) / std::min(static_cast<double>(rows_.rows), 30.0);
    for (int step = 0; step < max_steps; ++step) {
      VectorXd counts = VectorXd::Zero(means_.cols());
      Residuals residuals(means_.rows());
      const double length = squared_length(estimate.shift);
      const double believed = length > 0 ? length / (length + noise) : 0;
      for_each_row({believed * estimate.shift, estimate.shares}, Output::posterior,
                   [&](std::size_t i, const auto& posteriors) {
                     counts += posteriors;
                     const VectorXd& values = row(i);
                     for (Index k = 0; k < counts.size(); ++k) {
                       if (posteriors[k] > negligible)
                         residuals.add(values, means_.col(k), precisions_.col(k), posteriors[k]);
                     }
                   });
      const VectorXd before = std::exchange(estimate.shift, residuals.mean());
      estimate.shares = (0.9 * counts / counts.sum()) + (0.1 * start_.shares);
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
  MatrixXd means_;  // about the origin
  MatrixXd precisions_;
  Estimate start_;
  VectorXd row_ = origin_;
  std::vector<bool> is_artefact_ = std::vector<bool>(rows_.rows);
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
