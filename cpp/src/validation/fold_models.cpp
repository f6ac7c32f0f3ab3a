// Builds each training set's statistics by merging those of the other folds. Subtracting a fold
// from the total would suffer cancellation if that fold is far from the rest, so statistics are
// only ever added.
//
// If all the folds' statistics fit in memory, each is accumulated once, and prefix and suffix sums
// give the training sets. Otherwise the folds are halved recursively, and each half adds the other
// half's rows to its base. That keeps only log2(folds) more statistics in memory.

#include "validation/fold_models.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <optional>

#include "discriminant/fit.hpp"
#include "discriminant/out_of_fold.hpp"
#include "solve/solve.hpp"
#include "statistics/limits.hpp"
#include "statistics/moments.hpp"
#include "support/checks.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Whether `gather` gives the same statistics under both options.
bool same_statistics(const Options& a, const Options& b) {
  return a.kind == b.kind && (a.pooling == 0) == (b.pooling == 0) && a.robust == b.robust &&
         a.decision.marginalize == b.decision.marginalize && scatter_for(a) == scatter_for(b);
}

Scatter scatter_for_all(const std::vector<Options>& candidates) {
  const Scatter first = scatter_for(candidates.at(0));
  for (const Options& options : candidates) {
    if (scatter_for(options) != first) return Scatter::per_class;
  }
  return first;
}

class FoldFitter {
 public:
  FoldFitter(const RowsByFold& rows, const Refits& refits, const Execution& execution,
             const FoldVisit& visit)
      : rows_(rows),
        refits_(refits),
        visit_(visit),
        bytes_(statistics_bytes(rows, refits)),
        runner_(execution),
        diagnostics_(refits.candidates.size(), {std::vector<double>(rows.folds(), NAN), {}, {}}) {
    const double values =
        static_cast<double>(rows.table().rows) * static_cast<double>(rows.table().columns);
    const double budget = std::max(0x1p24, values * sizeof(double) / 4);
    block_ = static_cast<std::size_t>(std::clamp(budget / (2 * bytes_), 1.0, 256.0));
  }

  std::vector<FoldDiagnostics> run() && {
    if (refits_.gathers_from_rows) {
      visit_from_rows();
    } else {
      visit_folds(empty_statistics(), 0, rows_.folds());
    }
    return std::move(diagnostics_);
  }

 private:
  /// Whether any of the folds [begin, end) needs its model.
  [[nodiscard]] bool is_tested(std::size_t begin, std::size_t end) const {
    if (refits_.left_out != nullptr) return begin < refits_.left_out->size();
    return rows_.table().rows == 0 || rows_.has_rows(begin, end);
  }

  [[nodiscard]] Argument name_of(std::size_t fold) const {
    return refits_.left_out != nullptr ? row_named((*refits_.left_out)[fold]) : fold_named(fold);
  }

  /// Returns `work()`, and adds to any error's message which fold was left out.
  template <class Work>
  auto without(std::size_t fold, const Work& work) const {
    try {
      return work();
    } catch (const Diagnosis& error) {
      fail(error.cause(), "without {}, {}", name_of(fold), Message::of(error));
    }
  }

  [[nodiscard]] Statistics empty_statistics() const {
    return {rows_.table().columns, refits_.classes.count, refits_.scatter};
  }

  [[nodiscard]] Statistics gather_folds(std::size_t begin, std::size_t end,
                                        const Execution& execution) const {
    if (refits_.fold_totals.empty()) {
      return rows_.gather(begin, end, refits_.classes, refits_.scatter, execution);
    }
    TaskRunner runner(execution);
    Statistics total = *refits_.fold_totals[begin];
    while (++begin < end) {
      runner.checkpoint();
      total.merge(*refits_.fold_totals[begin], 0, execution);
    }
    return total;
  }

  /// `outside` merged with the statistics of the folds [begin, end).
  Statistics with_folds(const Statistics& outside, std::size_t begin, std::size_t end) {
    std::optional<Statistics> total;
    runner_.run(1, bytes_, [&](std::size_t /*task*/, const Execution& execution) {
      total = gather_folds(begin, end, execution);
      total->merge(outside, 0, execution);
    });
    return std::move(*total);  // NOLINT(bugprone-unchecked-optional-access): the task has run
  }

  // NOLINTNEXTLINE(misc-no-recursion): the range halves at each level
  void visit_folds(Statistics outside, std::size_t begin, std::size_t end) {
    if (end - begin <= block_)
      return visit_block(training_sets(std::move(outside), begin, end), begin);
    const std::size_t middle = (begin + end) / 2;
    if (is_tested(begin, middle)) visit_folds(with_folds(outside, middle, end), begin, middle);
    if (!is_tested(middle, end)) return;
    outside = with_folds(outside, begin, middle);
    visit_folds(std::move(outside), middle, end);
  }

  /// The training statistics of each fold in [begin, end): `outside`, plus the suffix sum of the
  /// later folds, plus the prefix sum of the earlier ones.
  std::vector<Statistics> training_sets(Statistics outside, std::size_t begin, std::size_t end) {
    std::vector<Statistics> sets;
    sets.push_back(std::move(outside));
    if (end - begin == 1) return sets;
    std::vector<Statistics> own(end - begin, empty_statistics());
    runner_.run(own.size(), bytes_, [&](std::size_t i, const Execution& execution) {
      own[i] = gather_folds(begin + i, begin + i + 1, execution);
    });
    runner_.run(1, bytes_, [&](std::size_t /*task*/, const Execution& execution) {
      for (std::size_t i = own.size() - 1; i > 0; --i) {
        sets.push_back(sets.back());
        sets.back().merge(own[i], 0, execution);
      }
      std::reverse(sets.begin(), sets.end());
      for (std::size_t i = 1; i < own.size(); ++i) {
        if (i > 1) own[0].merge(own[i - 1], 0, execution);
        sets[i].merge(own[0], 0, execution);
      }
    });
    return sets;
  }

  void visit_block(const std::vector<Statistics>& training, std::size_t begin) {
    const std::size_t each = refits_.candidates.size();
    runner_.run(training.size() * each, 4 * bytes_,
                [&](std::size_t task, const Execution& execution) {
                  const std::size_t fold = begin + (task / each);
                  if (is_tested(fold, fold + 1))
                    visit(fold, training[task / each], {}, task % each, execution);
                });
  }

  void visit_from_rows() {
    const Table& table = rows_.table();
    const double copies = 3 * static_cast<double>(table.rows * table.columns * sizeof(double));
    runner_.run(rows_.folds(), (4 * bytes_) + copies,
                [&](std::size_t fold, const Execution& execution) {
                  if (!is_tested(fold, fold + 1)) return;
                  const std::vector<double> weights = rows_.weights_without(fold);
                  const Batch batch{table, class_indices(refits_.classes.indices),
                                    row_major(weights.data(), table.rows, 1), rows_.epsilons()};
                  std::optional<Gathered> training;
                  const std::vector<Options>& candidates = refits_.candidates;
                  for (std::size_t i = 0; i < candidates.size(); ++i) {
                    if (!training || !same_statistics(candidates[i - 1], candidates[i])) {
                      training = without(fold, [&] {
                        return gather(batch, refits_.classes.count, candidates[i], execution);
                      });
                    }
                    visit(fold, training->statistics, training->warnings, i, execution);
                  }
                });
  }

  /// Solves and visits one model. `earlier` has the warnings from gathering its training set.
  void visit(std::size_t fold, const Statistics& training, const std::vector<Warning>& earlier,
             std::size_t candidate, const Execution& execution) {
    const Options& options = refits_.candidates[candidate];
    const std::optional<Model> single = single_class_model(training, options);
    const Solution solution = single ? Solution{*single, {}} : without(fold, [&] {
      SolveDiagnostics unused;
      return solve_with_diagnostics(training, options, unused, execution, Screening::never);
    });
    {
      const std::scoped_lock lock(mutex_);
      FoldDiagnostics& found = diagnostics_[candidate];
      found.temperatures[fold] = solution.model.temperature();
      for (std::size_t k = 0; k < training.classes(); ++k) {
        if (training.weights()[k] == 0) found.single_fold_classes[k] = fold;
      }
      for (const Warning& warning : earlier) keep_if_first(found, fold, warning);
      for (const Warning& warning : solution.warnings) keep_if_first(found, fold, warning);
    }
    visit_(fold, candidate, solution, execution);
    if (refits_.meter != nullptr) refits_.meter->add(1);
  }

  static void keep_if_first(FoldDiagnostics& found, std::size_t fold, const Warning& warning) {
    const auto known = found.first_warnings.find(warning.cause);
    if (known == found.first_warnings.end() || fold < known->second.first)
      found.first_warnings[warning.cause] = {fold, warning};
  }

  const RowsByFold& rows_;
  const Refits& refits_;
  const FoldVisit& visit_;
  double bytes_;
  std::size_t block_;
  NestedRunner runner_;
  std::mutex mutex_;  // guards the diagnostics
  std::vector<FoldDiagnostics> diagnostics_;
};

}  // namespace

ClassTotals::ClassTotals(const FoldSplit& split)
    : shares(split.classes.count), sizes(split.classes.count) {
  const auto add = [&](std::size_t k, double weight, double kish_size) {
    sizes[k] = Moments::joint_kish_size(shares[k], sizes[k], weight, kish_size);
    shares[k] += weight;
  };
  bool whole = true;
  for (const Statistics* fold : split.fold_totals) {
    whole = whole && fold->moments().has_whole_weights();
    require(fold->classes() == shares.size(), Cause::shape,
            "fold_totals must have the split's classes");
    for (std::size_t k = 0; k < shares.size(); ++k)
      add(k, fold->weights()[k], fold->moments().kish_sizes[k]);
  }
  if (split.fold_totals.empty() && split.weights) {
    check_rows(split.classes, split.rows.rows, split.weights);
    for (std::size_t i = 0; i < split.rows.rows; ++i) {
      const double weight = value_at(*split.weights, i);
      whole = whole && is_whole(weight);
      if (weight > 0) add(size(split.classes.indices[i]), weight, 1);
    }
  } else if (split.fold_totals.empty()) {
    const std::vector<std::size_t> counts = count_rows(split.classes, split.rows.rows);
    std::copy(counts.begin(), counts.end(), shares.begin());
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  effective_rows = whole ? total : std::accumulate(sizes.begin(), sizes.end(), 0.0);
  for (std::size_t k = 0; k < shares.size(); ++k) {
    sizes[k] = std::max(sizes[k], shares[k]);
    shares[k] /= total;
  }
  if (!(total > 0 && std::isfinite(total))) shares.clear();
}

Refits::Refits(const FoldSplit& split, std::vector<Options> options, ProgressMeter* progress)
    : totals(split),
      classes(split.classes),
      candidates(std::move(options)),
      fold_totals(split.fold_totals),
      scatter(fold_totals.empty() ? scatter_for_all(candidates) : fold_totals[0]->scatter()),
      meter(progress) {
  require(fold_totals.empty() || fold_totals.size() == split.folds.count, Cause::shape,
          "fold_totals must hold the statistics of every fold, or of none");
  bool robust = false;
  bool may_use_em = false;
  const std::vector<double>& shares = totals.shares;
  for (Options& candidate : candidates) {
    Decision& decision = candidate.decision;
    if (has_density(candidate.kind) && !decision.priors && !decision.uniform_priors &&
        !shares.empty())
      decision.priors = shares;
    if (!fold_totals.empty()) check_parts(candidate);
    robust = robust || candidate.robust;
    may_use_em = may_use_em || needs_all_rows(candidate);
  }
  gathers_from_rows = fold_totals.empty() && (robust || (may_use_em && has_nan(split.rows)));
}

FoldScaling Refits::scaling(std::size_t candidate, std::vector<double> temperatures) const {
  const std::vector<double> priors =
      candidates[candidate].decision.priors.value_or(std::vector(classes.count, 1.0));
  const double total = std::accumulate(priors.begin(), priors.end(), 0.0);
  FoldScaling result{std::move(temperatures), {}, {}, 1 / (totals.effective_rows + 2)};
  for (std::size_t k = 0; k < priors.size(); ++k) {
    result.log_priors.push_back(std::log(priors[k]));
    const bool has_rows = !totals.shares.empty() && totals.shares[k] > 0;
    result.class_weights.push_back(has_rows ? priors[k] / total / totals.shares[k] : 0);
  }
  return result;
}

void FoldDiagnostics::warn_of_classes(const char* effect, std::vector<Warning>& warnings) const {
  if (single_fold_classes.empty()) return;
  const auto [k, fold] = *single_fold_classes.begin();
  const std::size_t more = single_fold_classes.size() - 1;
  warnings.push_back(warning_of(
      Warning::Cause::folds, "{} lies wholly in {}{}, so {}; give it rows in other folds or groups",
      class_named(k), fold_named(fold), more > 0 ? format(" (as do {} more)", more) : Message(),
      effect));
}

double statistics_bytes(const RowsByFold& rows, const Refits& refits) {
  const std::size_t features = rows.table().columns;
  std::size_t count = refits.fold_totals.empty() ? rows.table().rows : 0;
  for (const Statistics* fold : refits.fold_totals) {
    count += fold->moments().is_low_rank() ? fold->moments().residual_count() + fold->classes()
                                           : features;
  }
  return bytes_for(features, refits.classes.count, Structure::of(refits.scatter), count);
}

std::vector<FoldDiagnostics> for_each_fold_model(const RowsByFold& rows, const Refits& refits,
                                                 const Execution& execution,
                                                 const FoldVisit& visit) {
  return FoldFitter(rows, refits, execution, visit).run();
}

FoldSplit split_without_rows(const std::vector<const Statistics*>& fold_totals) {
  const Statistics& first = *fold_totals.at(0);
  FoldSplit split{
      {nullptr, 0, first.features()}, {nullptr, first.classes()}, {nullptr, fold_totals.size()}};
  split.fold_totals = fold_totals;
  return split;
}

FoldDiagnostics diagnose_folds(const std::vector<const Statistics*>& fold_totals,
                               const Options& options, const Execution& execution) {
  const FoldSplit no_rows = split_without_rows(fold_totals);
  return for_each_fold_model(RowsByFold(no_rows), {no_rows, {options}}, execution,
                             [](const auto&...) {})[0];
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

void check_fold_statistics(std::size_t features, std::size_t classes, Scatter scatter,
                           std::size_t rows, std::size_t folds) {
  check_limits(features, classes, scatter, rows);
  const double each =
      bytes_for(features, classes, Structure::of(scatter), rows / std::max<std::size_t>(folds, 1));
  require(each * static_cast<double>(folds) <= static_cast<double>(max_statistics_bytes),
          Cause::limit,
          "the statistics of {} folds would pass the limit of {} GiB; set `cv` to a smaller number",
          folds, max_statistics_bytes >> 30U);
}

std::map<std::size_t, Statistics> fold_statistics(const FoldSplit& split, Scatter scatter,
                                                  const Execution& execution) {
  const RowsByFold rows(split);
  const double bytes =
      bytes_for(split.rows.columns, split.classes.count, Structure::of(scatter), split.rows.rows);
  std::map<std::size_t, Statistics> found;
  std::mutex mutex;
  NestedRunner(execution).run(rows.folds(), bytes, [&](std::size_t fold, const Execution& own) {
    if (!rows.has_rows(fold, fold + 1)) return;
    Statistics statistics = rows.gather(fold, fold + 1, split.classes, scatter, own);
    const std::scoped_lock lock(mutex);
    found.emplace(fold, std::move(statistics));
  });
  return found;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
