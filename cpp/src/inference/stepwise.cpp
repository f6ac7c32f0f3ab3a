#include "inference/stepwise.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "inference/sweep.hpp"
#include "solve/findings.hpp"
#include "support/wordings.hpp"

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
    if (sweep_.chosen().size() >= limits_.most_features || count() + 1 > variation_.freedom)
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
    if (crowded && (wide || chosen >= 10) && chosen < limits_.most_features) {
      found.push_back(warning_of(Warning::Cause::small_sample,
                                 say<phrases::crowded_selection>(chosen, variation_.freedom)));
    }
    std::vector<std::size_t> separating;
    for (Index j = 0; j < features(); ++j) {
      // Beside a crowd, any column may seem to, so only those count that do so alone.
      if (crowded && variation_.deviations[j] > variation_.noise[j]) continue;
      if (!sweep_.is_chosen(j) && sweep_.separates(j)) separating.push_back(size(j));
    }
    if (!separating.empty()) {
      found.push_back(
          warning_of(Warning::Cause::singular_covariance,
                     say<phrases::unselected_separator>(list_of(Subject::column, separating))));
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

Selection select_stepwise(const Statistics& statistics, StepLimits limits,
                          const Execution& execution) {
  return StepSearch(statistics, limits, execution).run();
}

}  // namespace discriminant::detail
