// Stepwise feature selection by Wilks' lambda, using the sweep operator.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <set>
#include <utility>
#include <vector>

#include "discriminant/report.hpp"
#include "report/manova.hpp"
#include "solve/solve.hpp"
#include "support/distributions.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// The classical F-to-enter: the 5% point of F for two classes and many rows.
constexpr double usual_f_to_enter = 3.84;

/// By default, so many of the candidates are expected to pass F-to-enter by chance, at most. A run
/// of such entries then soon ends, however many candidates there are.
constexpr double chance_entries = 0.5;

/// The sweep operator on the pooled correlation matrix, which tracks what each feature adds to a
/// chosen set. It stores only the diagonal and the chosen columns, so wide data need no square
/// matrix.
class Sweep {
 public:
  /// Borrows both arguments.
  Sweep(const Manova& manova, TaskRunner& runner);

  /// The chosen features, in their order of entry.
  [[nodiscard]] const std::vector<Index>& chosen() const { return chosen_; }
  [[nodiscard]] bool is_chosen(Index j) const { return is_chosen_[size(j)]; }
  [[nodiscard]] double wilks() const { return wilks_; }
  /// (Wilks' lambda without feature j) / (Wilks' lambda with it) - 1, which is proportional to its
  /// partial F.
  [[nodiscard]] double gain(Index j) const;
  /// For a feature that is not chosen: whether its within-class variance, given the chosen
  /// features, is no more than rounding error.
  [[nodiscard]] bool is_collinear(Index j) const { return pivots_[j] <= noise_given_chosen(j); }
  /// Whether it is collinear in that sense but its class means still differ, given the chosen
  /// features. It then separates the classes perfectly.
  [[nodiscard]] bool separates(Index j) const;

  /// Adds a feature that is not collinear, or removes a chosen one.
  void toggle(Index j);
  /// Accounts for a feature that `separates`, which cannot be swept as its pivot is 0. The contrast
  /// of the classes that it separates is settled, so no feature gains from that any more.
  void settle(Index j);

 private:
  /// The variance of the rounding error in feature j's residual: its own, plus that which
  /// regression on the chosen features brings in.
  [[nodiscard]] double noise_given_chosen(Index j) const;
  [[nodiscard]] VectorXd swept_column(Index j) const;

  CovarianceView within_;
  TaskRunner& runner_;
  VectorXd scales_;
  VectorXd noise_;
  VectorXd pivots_;
  MatrixXd between_;  // classes by features
  std::vector<Index> chosen_;
  std::vector<bool> is_chosen_;
  std::vector<VectorXd> columns_;  // the swept column of each chosen feature
  double wilks_ = 1;
};

// Let R be the pooled correlation matrix, and G G' the between-class matrix in the same units.
// Wilks' lambda of a set of features is 1 / det(M), where M = I + G' R^-1 G over that set. G is
// swept along with R, and kept in the coordinates in which M is the identity. Adding or removing a
// feature whose swept row of G is h and whose pivot is p then multiplies det(M) by 1 + h'h / p.
// This avoids computing a gain as the difference of two large numbers.

Sweep::Sweep(const Manova& manova, TaskRunner& runner)
    : within_(manova.within.view()),
      runner_(runner),
      scales_(manova.deviations.cwiseMax(manova.noise).unaryExpr([](double unit) {
        return std::isnormal(unit) ? 1 / unit : 0;
      })),
      noise_(manova.noise.cwiseProduct(scales_).cwiseAbs2()),
      pivots_(manova.deviations.cwiseProduct(scales_).cwiseAbs2()),
      between_(manova.root_weights.asDiagonal() *
               (scales_.asDiagonal() * manova.means).transpose()),
      is_chosen_(size(scales_.size())) {}

double Sweep::gain(Index j) const {
  const double squares = between_.col(j).squaredNorm();
  const double rest = is_chosen(j) ? -pivots_[j] - squares : pivots_[j];
  return rest > 0 ? squares / rest : std::numeric_limits<double>::infinity();
}

double Sweep::noise_given_chosen(Index j) const {
  double noise = noise_[j];
  for (std::size_t i = 0; i < chosen_.size(); ++i)
    noise += columns_[i][j] * columns_[i][j] * noise_[chosen_[i]];
  return noise;
}

bool Sweep::separates(Index j) const {
  constexpr double clearly = 1e4;
  return is_collinear(j) && between_.col(j).squaredNorm() > clearly * noise_given_chosen(j);
}

// Column j of the swept correlation matrix, for a feature that is not chosen.
VectorXd Sweep::swept_column(Index j) const {
  const VectorXd correlations = within_.column(j, runner_).cwiseProduct(scales_) * scales_[j];
  VectorXd column = correlations;
  for (std::size_t i = 0; i < chosen_.size(); ++i) column -= columns_[i] * correlations[chosen_[i]];
  for (std::size_t i = 0; i < chosen_.size(); ++i) column[chosen_[i]] = columns_[i][j];
  return column;
}

void Sweep::toggle(Index j) {
  const bool entering = !is_chosen(j);
  VectorXd column;
  if (entering) {
    column = swept_column(j);
  } else {
    const auto at = std::find(chosen_.begin(), chosen_.end(), j) - chosen_.begin();
    column = std::move(columns_[size(at)]);
    columns_.erase(columns_.begin() + at);
    chosen_.erase(chosen_.begin() + at);
  }
  const double pivot = pivots_[j];
  const double own = (entering ? 1 : -1) / pivot;
  for (VectorXd& other : columns_) {
    runner_.checkpoint();
    const double entry = other[j];
    other -= column * (entry / pivot);
    other[j] = entry * own;
  }
  pivots_ -= column.cwiseAbs2() / pivot;
  pivots_[j] = -1 / pivot;

  const VectorXd h = between_.col(j);
  const double growth = 1 + (h.squaredNorm() / pivot);
  const double root = std::sqrt(growth);
  const double shrinking = 1 / (pivot * root * (1 + root));
  for (Index i = 0; i < between_.cols(); ++i) {
    auto row = between_.col(i);
    row -= h * ((column[i] / (pivot * root)) + (shrinking * h.dot(row)));
  }
  between_.col(j) = h * (own / root);
  wilks_ /= growth;

  is_chosen_[size(j)] = entering;
  if (!entering) return;
  column /= pivot;
  column[j] = pivots_[j];
  columns_.push_back(std::move(column));
  chosen_.push_back(j);
}

void Sweep::settle(Index j) {
  const VectorXd contrast = between_.col(j).stableNormalized();
  for (auto row : between_.colwise()) row -= contrast * contrast.dot(row);
  between_.col(j).setZero();
  wilks_ = 0;
}

/// Removes the worst feature if it fails F-to-remove, and otherwise adds the best one if it passes
/// F-to-enter, until neither happens.
class StepSearch {
 public:
  StepSearch(const Statistics& statistics, StepLimits limits, const Execution& execution)
      : manova_(statistics), limits_(limits), runner_(execution), sweep_(manova_, runner_) {}

  Selection run() && {
    // Since F-to-remove <= F-to-enter, only rounding could make the search cycle. Stop if a set of
    // features recurs.
    std::set<std::vector<Index>> visited;
    for (;;) {
      runner_.checkpoint();
      if (!remove()) {
        if (enter()) continue;
        break;
      }
      std::vector<Index> chosen = sweep_.chosen();
      std::sort(chosen.begin(), chosen.end());
      if (!visited.insert(std::move(chosen)).second) break;
    }
    std::vector<Warning> found = warnings();
    if (steps_.empty()) found.push_back(enter_regardless());
    return {std::move(steps_), std::move(found)};
  }

 private:
  /// A later feature must beat an earlier one by more than rounding, so that a change of units
  /// cannot break a tie differently.
  static constexpr double margin = 1 + 1e-9;

  [[nodiscard]] double count() const { return static_cast<double>(sweep_.chosen().size()); }
  [[nodiscard]] Index features() const { return manova_.deviations.size(); }
  [[nodiscard]] double partial_f(double gain, double others) const {
    return gain * (manova_.within_df - others) / between_df();
  }
  /// The contrasts of the classes that no perfect separator has settled.
  [[nodiscard]] double between_df() const {
    return manova_.between_df - static_cast<double>(separators_.size());
  }
  [[nodiscard]] std::size_t selected() const { return sweep_.chosen().size() + separators_.size(); }
  [[nodiscard]] bool is_saturated() const { return 2 * count() > manova_.within_df; }

  void take(Index j, double f) {
    sweep_.toggle(j);
    steps_.push_back({size(j), sweep_.is_chosen(j), sweep_.wilks(), f});
  }

  /// The feature with the highest gain, or -1, among the `candidates` that are neither chosen nor
  /// collinear.
  struct Best {
    Index feature = -1;
    double gain = -1;
    double candidates = 0;
  };

  [[nodiscard]] Best best_candidate() const {
    Best best;
    for (Index j = 0; j < features(); ++j) {
      if (sweep_.is_chosen(j) || sweep_.is_collinear(j)) continue;
      ++best.candidates;
      if (const double gain = sweep_.gain(j); gain > best.gain * margin)
        best = {j, gain, best.candidates};
    }
    return best;
  }

  bool enter_separator() {
    for (Index j = 0; j < features(); ++j) {
      // With over half the degrees of freedom used, any column can look like a perfect separator,
      // so only those that are constant within classes count.
      if (is_saturated() && manova_.deviations[j] > manova_.noise[j]) continue;
      if (sweep_.is_chosen(j) || !sweep_.separates(j)) continue;
      sweep_.settle(j);
      separators_.push_back(size(j));
      needed_ = sweep_.chosen().size();
      steps_.push_back({size(j), true, 0, std::numeric_limits<double>::infinity()});
      return true;
    }
    return false;
  }

  bool enter() {
    if (selected() >= limits_.max_features || between_df() < 1) return false;
    if (enter_separator()) return true;
    if (count() + 1 > manova_.within_df) return false;
    const Best best = best_candidate();
    const double f = partial_f(best.gain, count());
    if (best.feature < 0 || f < limits_.enter.value_or(usual_f_to_enter)) return false;
    if (!limits_.enter &&
        f_tail(f, between_df(), manova_.within_df - count()) * best.candidates > chance_entries)
      return false;
    take(best.feature, f);
    return true;
  }

  /// Selects one feature where none qualifies, since the next step of a pipeline needs a column.
  Warning enter_regardless() {
    const Best best = best_candidate();
    if (best.feature < 0) {
      steps_.push_back({0, true, 1, 0});  // every column is constant
    } else {
      take(best.feature, partial_f(best.gain, 0));
    }
    return warning_of(Warning::Cause::option,
                      "No feature qualifies, so only the best one is selected: {}, with an F of "
                      "{}. Lower `enter`, if the classes do differ.",
                      column_named(steps_[0].feature), steps_[0].f);
  }

  bool remove() {
    const std::vector<Index>& chosen = sweep_.chosen();
    const auto worst = std::min_element(
        chosen.begin() + index(needed_), chosen.end(),
        [&](Index a, Index b) { return sweep_.gain(a) * margin < sweep_.gain(b); });
    if (worst == chosen.end()) return false;
    const double f = partial_f(sweep_.gain(*worst), count() - 1);
    if (f * margin >= limits_.remove) return false;
    take(*worst, f);
    return true;
  }

  [[nodiscard]] std::vector<Warning> warnings() const {
    std::vector<Warning> found;
    const std::size_t chosen = selected();
    const bool wide = static_cast<double>(features()) > manova_.within_df;
    if (is_saturated() && (wide || chosen >= 10) && chosen < limits_.max_features) {
      const char* const text =
          "Selected {} features with {} degrees of freedom, so most of them only fit noise; set "
          "`max_features`, or raise `enter`.";
      found.push_back(warning_of(Warning::Cause::small_sample, text, chosen, manova_.within_df));
    }
    if (!separators_.empty()) {
      found.push_back(
          warning_of(Warning::Cause::singular_covariance,
                     "Selected {}, which separates classes perfectly: within them it is constant "
                     "or determined by the other selected columns. If it only restates the label, "
                     "leave it out.",
                     list_of(Subject::column, separators_)));
    }
    if (manova_.weight_warning) found.push_back(*manova_.weight_warning);
    return found;
  }

  Manova manova_;
  StepLimits limits_;
  TaskRunner runner_;
  Sweep sweep_;
  std::vector<Step> steps_;
  std::vector<std::size_t> separators_;
  /// So many of the first chosen features stay, because a separator may be perfect only with them.
  std::size_t needed_ = 0;
};

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void check_step_limits(const StepLimits& limits) {
  const double enter = limits.enter.value_or(usual_f_to_enter);
  require(enter >= 0, Cause::option, "`enter` must be a number from 0, not {}", enter);
  require(limits.remove >= 0, Cause::option, "`remove` must be a number from 0, not {}",
          limits.remove);
  require(
      limits.remove <= enter, Cause::option,
      "`remove` is {}, which is above enter ({}), so a feature could be added and removed for "
      "ever; lower it to at most that. Both are F values, such as 3.84 and 2.71, and not p-values",
      limits.remove, enter);
}

Selection select_stepwise(const Statistics& statistics, const StepLimits& limits,
                          const Execution& execution) {
  check_step_limits(limits);
  return StepSearch(statistics, limits, execution).run();
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
