#include <algorithm>
#include <set>
#include <utility>

#include "discriminant/report.hpp"
#include "report/sweep.hpp"
#include "solve/findings.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

class StepSearch {
 public:
  StepSearch(const Statistics& statistics, StepLimits limits, const Execution& execution)
      : variation_(statistics), limits_(limits), runner_(execution), sweep_(variation_, runner_) {}

  Selection run() && {
    // As remove <= enter, only rounding could lead back to a set.
    std::set<std::vector<Index>> visited;
    for (;;) {
      runner_.checkpoint();
      const bool entered = enter();
      if (!remove()) {
        if (entered) continue;
        break;
      }
      std::vector<Index> chosen = sweep_.chosen();
      std::sort(chosen.begin(), chosen.end());
      if (!visited.insert(std::move(chosen)).second) break;
    }
    return {std::move(steps_), warnings()};
  }

 private:
  /// A later feature must beat an earlier one by more than rounding, so that units do not decide.
  static constexpr double margin = 1 + 1e-9;

  [[nodiscard]] double count() const { return static_cast<double>(sweep_.chosen().size()); }
  [[nodiscard]] Index features() const { return variation_.deviations.size(); }
  [[nodiscard]] double partial_f(double gain, double others) const {
    return gain * (variation_.freedom - others) / variation_.class_freedom;
  }

  void take(Index j, double f) {
    sweep_.toggle(j);
    steps_.push_back({size(j), sweep_.is_chosen(j), sweep_.wilks(), f});
  }

  bool enter() {
    if (sweep_.chosen().size() >= limits_.max_features || count() + 1 > variation_.freedom)
      return false;
    Index best = -1;
    double most = -1;
    for (Index j = 0; j < features(); ++j) {
      const double gain = sweep_.gain(j);
      if (sweep_.is_chosen(j) || !(gain > most * margin) || sweep_.is_collinear(j)) continue;
      best = j;
      most = gain;
    }
    const double f = partial_f(most, count());
    if (best < 0 || f < limits_.enter) return false;
    take(best, f);
    return true;
  }

  bool remove() {
    const std::vector<Index>& chosen = sweep_.chosen();
    const auto worst = std::min_element(chosen.begin(), chosen.end(), [&](Index a, Index b) {
      return sweep_.gain(a) * margin < sweep_.gain(b);
    });
    if (worst == chosen.end()) return false;
    const double f = partial_f(sweep_.gain(*worst), count() - 1);
    if (f * margin >= limits_.remove) return false;
    take(*worst, f);
    return true;
  }

  [[nodiscard]] std::vector<Warning> warnings() const {
    std::vector<Warning> found;
    const std::size_t chosen = sweep_.chosen().size();
    const bool crowded = 2 * count() > variation_.freedom;
    const bool wide = static_cast<double>(features()) > variation_.freedom;
    if (crowded && (wide || chosen >= 10) && chosen < limits_.max_features) {
      found.push_back(warning_of(Warning::Cause::small_sample,
                                 "Selected {} features with {} degrees of freedom, so most of them "
                                 "only fit noise; set `max_features`, or raise `enter`.",
                                 chosen, variation_.freedom));
    }
    std::vector<std::size_t> separating;
    for (Index j = 0; j < features(); ++j) {
      // With over half the degrees of freedom used, any column can look like a perfect separator,
      // so only those that are constant within classes are reported.
      if (crowded && variation_.deviations[j] > variation_.noise[j]) continue;
      if (!sweep_.is_chosen(j) && sweep_.separates(j)) separating.push_back(size(j));
    }
    if (!separating.empty()) {
      found.push_back(
          warning_of(Warning::Cause::singular_covariance,
                     "Did not select {}, which separates the classes but within them is constant "
                     "or determined by the selected columns, and so has no F. If it only restates "
                     "the label, leave it out; if not, classify by it.",
                     list_of(Subject::column, separating)));
    }
    return found;
  }

  Variation variation_;
  StepLimits limits_;
  TaskRunner runner_;
  Sweep sweep_;
  std::vector<Step> steps_;
};

}  // namespace

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void check_step_limits(const StepLimits& limits) {
  require(limits.enter >= 0, Cause::option, "`enter` must be a number from 0, not {}",
          limits.enter);
  require(limits.remove >= 0, Cause::option, "`remove` must be a number from 0, not {}",
          limits.remove);
  require(limits.remove <= limits.enter, Cause::option,
          "`remove` is {}, which is above enter ({}), so a feature could come and go for ever; "
          "lower it to at most that. Both are F values, such as 3.84 and 2.71, and not p-values",
          limits.remove, limits.enter);
}

Selection select_stepwise(const Statistics& statistics, const StepLimits& limits,
                          bool weights_are_counts, const Execution& execution) {
  check_step_limits(limits);
  Selection selection = StepSearch(statistics, limits, execution).run();
  warn_unless_counts(statistics, weights_are_counts, "F values", selection.warnings);
  if (selection.steps.empty()) {
    selection.warnings.push_back(warning_of(Warning::Cause::option,
                                            "no feature has an F of `enter` ({}) or more, so none "
                                            "is selected; lower it, if the classes do differ",
                                            limits.enter));
  }
  return selection;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
