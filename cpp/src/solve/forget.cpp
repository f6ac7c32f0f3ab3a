// Subtracts the statistics of some rows, by the merge formula in reverse. If a class of weight n
// and mean m loses rows of weight g, mean h and scatter G, its mean moves by g / (n - g) (m - h),
// and its scatter loses G + g n / (n - g) (m - h) (m - h)'.
//
// The rounding error of a sum of squares stays that of the largest value that it ever had.
// `Moments::max_residuals` bounds that peak from one call to the next.

#include "discriminant/forget.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "gaussian/rank.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"
#include "support/two_sum.hpp"

namespace discriminant::detail {
namespace {

// These are shares of a column's peak sum of squares, in any one scatter.
constexpr double least_accurate = 1e-9;  // a smaller remainder has under seven correct digits
constexpr double surely_nonzero = 1e-10;
constexpr double nearly_zero = 1e-14;

[[noreturn]] void refuse_unlearned(const Message& evidence) {
  fail(Cause::argument,
       "these rows cannot all have been learned, as {}; give each with the label, the weight and "
       "the precision that it was learned with, and only once",
       evidence);
}

[[noreturn]] void refuse_rounding(std::size_t j) {
  fail(Cause::magnitude,
       "the forgotten rows dwarf the others in {}, so that rounding would spoil what remains; fit "
       "again without them",
       column_named(j));
}

/// Factors a matrix as F'F by Cholesky's method with pivoting, and leaves out what remains below
/// `zero` times `units`. Calls `visit(j, pivot)` with each pivot and each remaining diagonal entry,
/// as shares of their units, and returns F'.
template <class Visit>
MatrixXd semidefinite_factor(CovarianceView matrix, const VectorXd& units, double zero,
                             TaskRunner& runner, const Visit& visit) {
  Cholesky cholesky(matrix, {}, runner);
  const auto varies = cholesky.scales().array() > 0;
  const VectorXd unscale = varies.select(cholesky.scales().cwiseInverse(), 0);
  const VectorXd shares = varies.select(unscale.cwiseAbs2().cwiseQuotient(units), 0);
  MatrixXd factor(matrix.features(), matrix.features());
  Index rank = 0;
  for (Index j = 0; rank < factor.cols(); ++rank) {
    runner.checkpoint();
    const double pivot = cholesky.remaining().cwiseProduct(shares).maxCoeff(&j);
    if (!(pivot > zero)) break;
    visit(j, pivot);
    factor.col(rank) = cholesky.eliminate(j).cwiseProduct(unscale);
  }
  for (Index j = 0; j < shares.size(); ++j) visit(j, cholesky.remaining()[j] * shares[j]);
  return factor.leftCols(rank);
}

class Subtraction {
 public:
  /// Both moments are overwritten, and must have the same form.
  Subtraction(Moments& moments, Moments& gone, TaskRunner& runner)
      : moments_(moments),
        gone_(gone),
        runner_(runner),
        d_(index(moments.features)),
        peaks_(VectorXd::Zero(d_)) {
    for (std::size_t s = 0; s < moments.scatter_count(); ++s) {
      moments.rescale_scatter(s, 1);
      gone.rescale_scatter(s, 1);
      peaks_ = peaks_.cwiseMax(squares(moments, s));
    }
    peaks_ = peaks_.cwiseMax(VectorXd::Map(moments.max_residuals.data(), d_).cwiseAbs2());
  }

  void run() {
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      if (gone_.weights[k] > 0) subtract_mean(k);
    }
    MatrixXd remaining(d_, moments_.scatter_count());
    for (std::size_t s = 0; s < moments_.scatter_count(); ++s)
      remaining.col(index(s)) = squares(moments_, s) - squares(gone_, s);
    for (Index j = 0; j < d_; ++j) check_column(size(j), remaining);
    const VectorXd totals = remaining.rowwise().sum();
    for (std::size_t s = 0; s < moments_.scatter_count(); ++s) {
      if (gone_.scatter_weight(s) == 0) continue;
      if (moments_.is_low_rank()) {
        subtract_residuals(s, remaining.col(index(s)));
      } else if (!moments_.structure.diagonal()) {
        subtract_matrix(s, remaining.col(index(s)), totals);
      } else {
        squares(moments_, s) = remaining.col(index(s));
      }
    }
  }

 private:
  using Diagonal = Eigen::Map<VectorXd, 0, Eigen::InnerStride<>>;

  [[nodiscard]] Diagonal squares(Moments& moments, std::size_t s) const {
    const Index step = moments.stored().diagonal() ? 1 : index(moments.stride) + 1;
    return {&moments.scatters[moments.scatter_offset(s)], d_, Eigen::InnerStride<>(step)};
  }

  [[nodiscard]] Message owner(std::size_t s) const {
    return moments_.structure.per_class ? format("{}", class_named(s)) : format("the classes");
  }

  /// Whether two means of column j agree to within the rounding of earlier subtractions.
  [[nodiscard]] bool agree(double a, double b, std::size_t j, double weight) const {
    const double spread = std::sqrt(peaks_[index(j)] / std::min(weight, 1.0));
    return std::abs(a - b) <= (1e-12 * spread) + (1e-15 * std::abs(a));
  }

  /// Updates class k's weight and mean, and adds the term for its means to the scatter of `gone_`.
  void subtract_mean(std::size_t k) {
    const double weight = moments_.weights[k];
    const double lost = gone_.weights[k];
    double rest = weight - lost;
    if (std::abs(rest) <= 1e-11 * weight) rest = 0;
    if (rest < 0)
      refuse_unlearned(
          format("{} has a weight of {}, and they of {}", class_named(k), weight, lost));
    Buffer gap(moments_.stride);
    for (std::size_t j = 0, i = k * moments_.stride; j < moments_.features; ++j, ++i) {
      double& mean = moments_.means[i];
      double& remainder = moments_.mean_remainders[i];
      if (rest == 0) {
        if (!agree(mean, gone_.means[i], j, weight))
          refuse_unlearned(format("they would empty {}, but have another mean", class_named(k)));
        mean = remainder = 0;
        continue;
      }
      const double difference = (mean - gone_.means[i]) + (remainder - gone_.mean_remainders[i]);
      std::tie(mean, remainder) = two_sum(mean, remainder + (difference * (lost / rest)));
      gap[j] = difference * std::sqrt(lost * (weight / rest));
    }
    Lookahead nothing;
    if (gone_.structure.diagonal()) {
      squares(gone_, k) += VectorXd::Map(gap.data(), d_).cwiseAbs2();
    } else if (rest > 0) {
      gone_.add_squares(gone_.structure.index_of(k), gap.data(), 1, nothing);
    }
    moments_.kish_sizes[k] = rest == 0 ? 0 : remaining_size(k, rest);
    moments_.weights[k] = rest;
  }

  /// Kish's size follows from the remaining sum of the squared weights.
  [[nodiscard]] double remaining_size(std::size_t k, double rest) const {
    const double all = moments_.kish_sizes[k];
    const double lost = gone_.kish_sizes[k];
    if (all == moments_.weights[k] && lost == gone_.weights[k]) return std::max(rest, 1.0);
    const double inverse = (std::pow(moments_.weights[k] / rest, 2) / all) -
                           (std::pow(gone_.weights[k] / rest, 2) / lost);
    return inverse > 0 ? std::max(1 / inverse, 1.0) : std::clamp(rest, 1.0, std::max(all, 1.0));
  }

  /// Whether scatter s can have any degrees of freedom left.
  [[nodiscard]] bool has_replicates(std::size_t s) const {
    const std::vector<double>& sizes = moments_.kish_sizes;
    const auto is_several = [](double size) { return size > 1 + 1e-9; };
    return moments_.structure.per_class ? is_several(sizes[s])
                                        : std::any_of(sizes.begin(), sizes.end(), is_several);
  }

  /// Checks what remains of column j's sums of squares, and sets those that are rounding error to
  /// 0.
  void check_column(std::size_t j, MatrixXd& remaining) {
    const double peak = peaks_[index(j)];
    const double total = remaining.row(index(j)).cwiseMax(0).sum();
    for (std::size_t s = 0; s < moments_.scatter_count(); ++s) {
      if (gone_.scatter_weight(s) == 0) continue;
      double& own = remaining(index(j), index(s));
      const bool must_vanish = moments_.scatter_weight(s) == 0;
      if (own < -surely_nonzero * peak || (must_vanish && own > surely_nonzero * peak))
        refuse_unlearned(
            format("the variance of {} in {} does not match", column_named(j), owner(s)));
      if (own >= least_accurate * peak && !must_vanish) continue;
      // It is truly 0 only if the rest of the column, or its means, rule out a hidden variance.
      const bool column_remains = total >= 1e-4 * peak;
      const bool vanishes =
          own <= nearly_zero * peak && (column_remains || separates(j) || make_constant(j, total));
      // Two or three rows may nearly agree by chance, and such a variance is not relied on.
      const bool is_chance = moments_.structure.per_class && moments_.kish_sizes[s] < 3.5;
      if (is_chance && column_remains && has_replicates(s) && !vanishes) continue;
      if (peak > 0 && has_replicates(s) && !vanishes) refuse_rounding(j);
      own = 0;
    }
    // The bound is rounded up, so that it tells nothing of a forgotten value but its magnitude.
    moments_.max_residuals[j] =
        remaining.row(index(j)).isZero(0) ? 0 : std::exp2(std::ceil(std::log2(peak) / 2));
  }

  /// Whether the classes' means in column j lie so far apart that a variance which rounding could
  /// hide is nothing beside them.
  [[nodiscard]] bool separates(std::size_t j) const {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      if (moments_.weights[k] == 0) continue;
      low = std::min(low, moments_.means[(k * moments_.stride) + j]);
      high = std::max(high, moments_.means[(k * moments_.stride) + j]);
    }
    return high - low > 1e-2 * std::sqrt(peaks_[index(j)]);
  }

  /// If column j has become constant, as when its only other values are forgotten, gives every
  /// class exactly the same mean. Forgetting a huge outlier looks alike, so large peaks never
  /// count.
  bool make_constant(std::size_t j, double total) {
    constexpr double max_peak = 1e12;
    if (total > nearly_zero * peaks_[index(j)] || peaks_[index(j)] > max_peak) return false;
    std::optional<double> value;
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      if (moments_.weights[k] == 0) continue;
      const double mean = moments_.means[(k * moments_.stride) + j];
      if (value && !agree(*value, mean, j, moments_.weights[k])) return false;
      if (!value || gone_.weights[k] == 0) value = agree(0, mean, j, 1) ? 0 : mean;
    }
    for (std::size_t k = 0; k < moments_.classes; ++k) {
      moments_.means[(k * moments_.stride) + j] = moments_.weights[k] > 0 ? value.value_or(0) : 0;
      moments_.mean_remainders[(k * moments_.stride) + j] = 0;
    }
    return true;
  }

  [[noreturn]] void refuse_indefinite(std::size_t s) const {
    refuse_unlearned(format("the variance of {} would be negative in some direction", owner(s)));
  }

  // If the difference is singular, it is rebuilt from its factor. Its null space then holds no
  // rounding error, in which collinear columns would hide.
  void subtract_matrix(std::size_t s, const VectorXd& diagonal, const VectorXd& totals) {
    const VectorXd before = squares(moments_, s);
    const Packing packing{Form::full, moments_.features};
    std::vector<double> entries(packing.entries());
    const VectorXd kept = (diagonal.array() > 0).cast<double>();
    for (Index i = 0; i < d_; ++i) {
      const std::size_t at = moments_.row_offset(s, size(i));
      auto row = VectorXd::Map(&moments_.scatters[at], d_ - i);
      row -= VectorXd::Map(&gone_.scatters[at], d_ - i);
      row = kept[i] * row.cwiseProduct(kept.tail(d_ - i));
      VectorXd::Map(&entries[packing.start(size(i))], d_ - i) = row;
    }
    const double zero = rounding(packing);
    const MatrixXd factor = semidefinite_factor(
        {entries.data(), packing}, peaks_, zero, runner_, [&](Index j, double pivot) {
          if (pivot < -surely_nonzero) refuse_indefinite(s);
          const bool cancelled = diagonal[j] < before[j] / 256 || totals[j] < peaks_[j] / 256;
          if (cancelled && pivot > zero && pivot < least_accurate) refuse_rounding(size(j));
        });
    if (static_cast<double>(factor.cols()) == kept.sum()) return;
    std::fill_n(&moments_.scatters[moments_.scatter_offset(s)], moments_.scatter_size(), 0);
    Buffer rows(size(factor.cols()) * moments_.stride);
    MatrixXd::Map(rows.data(), index(moments_.stride), factor.cols()).topRows(d_) = factor;
    if (rows.empty()) return;
    add_product({rows.data(), moments_.stride, rows.data(), moments_.stride,
                 &moments_.scatters[moments_.scatter_offset(s)], moments_.stride, moments_.features,
                 moments_.features, size(factor.cols()), 1, true},
                runner_);
  }

  /// The least A' with R'A' = G', for rows G that must lie in the span of the rows R. The normal
  /// equations get a small ridge, in case R has dependent rows, and are refined against it.
  [[nodiscard]] MatrixXd coordinates(const RowFactor& r, const MatrixXd& g, std::size_t s) const {
    const VectorXd scales = unit_scales(peaks_);
    MatrixXd gram = gram_of(r.scaled_rows(), scales, runner_);
    const double ridge = (1e-11 * gram.diagonal().maxCoeff()) + 1e-100;
    gram.diagonal().array() += ridge;
    const std::vector<double> entries = packed_entries(gram);
    const auto whitener = Whitener::of({entries.data(), {Form::full, size(r.rank())}}, {}, runner_);
    if (!whitener) refuse_rounding(0);
    MatrixXd a = MatrixXd::Zero(r.rank(), g.cols());
    MatrixXd residuals = g;
    const auto error = [&] { return (scales.asDiagonal() * residuals).norm(); };
    for (int step = 0; step < 6 && error() > 1e-14; ++step) {
      const MatrixXd weighted = scales.asDiagonal() * (scales.asDiagonal() * residuals);
      a += whitener->solve(r.times(weighted, runner_), runner_).columns;
      // The first step's rounding puts some of A in the null space of R', which this removes.
      if (step == 0) a -= ridge * whitener->solve(a, runner_).columns;
      residuals = g - r.transposed_times(a, runner_);
    }
    if (std::pow(error(), 2) > surely_nonzero * gram.diagonal().maxCoeff()) refuse_indefinite(s);
    return a;
  }

  // With G = A R, the difference is R'(I - A'A) R. The middle matrix has the eigenvalue 0 for each
  // row that leaves, so its factor F gives fewer rows F R, from which the others are gone.
  void subtract_residuals(std::size_t s, const VectorXd& diagonal) {
    const ResidualMatrix& lost = gone_.residuals[s];
    if (lost.count() == 0) return;
    MatrixXd rows(d_, 0);
    if (!diagonal.isZero(0)) {
      RowFactor r(moments_.features);
      r.add(moments_.residuals[s], 1);
      const auto g = MatrixXd::Map(lost.row(0), index(lost.stride()), index(lost.count()));
      const MatrixXd a = coordinates(r, g.topRows(d_), s);
      MatrixXd middle = MatrixXd::Identity(r.rank(), r.rank());
      for (Index i = 0; i < middle.cols(); ++i) {
        runner_.checkpoint();
        middle.col(i) -= a * a.row(i).transpose();
      }
      if (middle.diagonal().minCoeff() < -1e-6) refuse_indefinite(s);
      const std::vector<double> entries = packed_entries(middle);
      const MatrixXd factor = semidefinite_factor({entries.data(), {Form::full, size(r.rank())}},
                                                  VectorXd::Ones(r.rank()), 1e-9, runner_,
                                                  [&](Index /*j*/, double pivot) {
                                                    if (pivot < -1e-6) refuse_indefinite(s);
                                                  });
      if (factor.cols() > 0) rows = r.transposed_times(factor, runner_);
    }
    ResidualMatrix& result = moments_.residuals[s] = ResidualMatrix(moments_.features);
    double* cells = result.grow(size(rows.cols()));
    for (Index j = 0; j < d_; ++j) {
      if (diagonal[j] == 0) rows.row(j).setZero();
      const double own = squares(moments_, s)[j] = rows.row(j).squaredNorm();
      if (std::abs(own - diagonal[j]) > std::max(1e-6 * diagonal[j], nearly_zero * peaks_[j]))
        refuse_rounding(size(j));
    }
    MatrixXd::Map(cells, index(result.stride()), rows.cols()).topRows(d_) = rows;
  }

  Moments& moments_;
  Moments& gone_;
  TaskRunner& runner_;
  Index d_;
  VectorXd peaks_;
};

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void check_forgetting(const Options& options) {
  require(!options.half_life, Cause::option,
          "under `half_life`, a row's weight depends on its age, which is not kept, so it cannot "
          "be forgotten; fit again without it");
  require(!options.robust, Cause::option,
          "under `robust=True`, the outliers depend on all the rows, so none can be forgotten; fit "
          "again without them");
}

Statistics forget(const Statistics& statistics, const Statistics& rows,
                  const Execution& execution) {
  require(rows.features() == statistics.features() && rows.classes() == statistics.classes() &&
              rows.scatter() == statistics.scatter(),
          Cause::shape, "the rows to forget must have the same features, classes and scatter");
  const Provenance& provenance = statistics.moments().provenance;
  require(!provenance.imputed, Cause::unsupported,
          "this model's missing values were estimated from all its rows, so none can be forgotten; "
          "fit again without them");
  require(!provenance.adapted, Cause::unsupported,
          "adapting has moved and reweighted this model's rows, so none can be forgotten; forget "
          "them in the model that it was adapted from, and adapt again");
  Statistics result = statistics;
  Statistics gone = rows;
  if (rows.moments().total_weight() == 0) return result;
  TaskRunner runner(execution);
  if (result.moments().is_low_rank() != gone.moments().is_low_rank()) {
    result.moments().form_scatters(runner);
    gone.moments().form_scatters(runner);
  }
  Subtraction(result.moments(), gone.moments(), runner).run();
  return result;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
