// Subtracting a fold from the total would cancel if the fold lies far out, so statistics are only
// ever added. A block of folds is gathered once each and merged. Where not all fit in memory, each
// half of the folds gains the other half's rows, which keeps log2(folds) more statistics alive.

#include "resample/fold_models.hpp"

#include <algorithm>
#include <mutex>
#include <optional>

#include "online/lone_class.hpp"
#include "solve/findings.hpp"
#include "statistics/limits.hpp"
#include "statistics/moments.hpp"
#include "support/call_runner.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

/// Returns `fit()`, whose errors tell of the fold that it lacks.
template <class Fit>
auto naming(std::size_t fold, const Fit& fit) {
  try {
    return fit();
  } catch (const Diagnosis& error) {
    fail(error.cause(), say<phrases::without>(fold_named(fold), Message::of(error)));
  }
}

class FoldWalk {
 public:
  FoldWalk(const FoldedRows& rows, const Refits& refits, const Execution& execution,
           const FoldVisit& visit)
      : rows_(rows),
        refits_(refits),
        visit_(visit),
        bytes_(statistics_bytes(rows, refits)),
        runner_(execution) {
    const double cells =
        static_cast<double>(rows.table().rows) * static_cast<double>(rows.table().columns);
    const double budget = std::max(0x1p24, cells * sizeof(double) / 4);
    block_ = static_cast<std::size_t>(std::clamp(budget / (2 * bytes_), 1.0, 256.0));
  }

  FoldFindings run() && {
    if (refits_.gather) {
      visit_each_afresh();
    } else {
      walk(nothing(), 0, rows_.folds());
    }
    return std::move(findings_);
  }

 private:
  [[nodiscard]] Statistics nothing() const {
    return {rows_.table().columns, refits_.classes.count, refits_.scatter};
  }

  [[nodiscard]] Statistics gather(std::size_t begin, std::size_t end,
                                  const Execution& execution) const {
    if (refits_.whole_folds.empty()) {
      return rows_.gather(begin, end, refits_.classes, refits_.scatter, execution);
    }
    TaskRunner runner(execution);
    Statistics total = *refits_.whole_folds[begin];
    while (++begin < end) {
      runner.checkpoint();
      total.merge(*refits_.whole_folds[begin], 0, execution);
    }
    return total;
  }

  Statistics with(const Statistics& outside, std::size_t begin, std::size_t end) {
    std::optional<Statistics> total;
    runner_.run(1, bytes_, [&](std::size_t /*task*/, const Execution& execution) {
      total = gather(begin, end, execution);
      total->merge(outside, 0, execution);
    });
    return std::move(*total);  // NOLINT(bugprone-unchecked-optional-access): the task has run
  }

  // NOLINTNEXTLINE(misc-no-recursion): the range halves at each level
  void walk(Statistics outside, std::size_t begin, std::size_t end) {
    if (end - begin <= block_)
      return visit_block(training_sets(std::move(outside), begin, end), begin);
    const std::size_t middle = (begin + end) / 2;
    if (rows_.has_rows(begin, middle)) walk(with(outside, middle, end), begin, middle);
    if (!rows_.has_rows(middle, end)) return;
    outside = with(outside, begin, middle);
    walk(std::move(outside), middle, end);
  }

  /// Each is the folds after it, which build up backwards, and those before it.
  std::vector<Statistics> training_sets(Statistics outside, std::size_t begin, std::size_t end) {
    std::vector<Statistics> sets;
    sets.push_back(std::move(outside));
    if (end - begin == 1) return sets;
    std::vector<Statistics> own(end - begin, nothing());
    runner_.run(own.size(), bytes_, [&](std::size_t i, const Execution& execution) {
      own[i] = gather(begin + i, begin + i + 1, execution);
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
                  if (rows_.has_rows(fold, fold + 1))
                    visit(fold, training[task / each], task % each, execution);
                });
  }

  void visit_each_afresh() {
    const Table& table = rows_.table();
    const double copies = 3 * static_cast<double>(table.rows * table.columns * sizeof(double));
    runner_.run(rows_.folds(), (4 * bytes_) + copies,
                [&](std::size_t fold, const Execution& execution) {
                  if (!rows_.has_rows(fold, fold + 1)) return;
                  const std::vector<double> weights = rows_.weights_without(fold);
                  const Batch batch{table, class_indices(refits_.classes.indices),
                                    row_major(weights.data(), table.rows, 1), rows_.epsilons()};
                  std::vector<Warning> warnings;
                  const Statistics training =
                      naming(fold, [&] { return refits_.gather(batch, warnings, execution); });
                  note(fold, training, warnings);
                  for (std::size_t i = 0; i < refits_.candidates.size(); ++i)
                    visit(fold, training, i, execution);
                });
  }

  void visit(std::size_t fold, const Statistics& training, std::size_t candidate,
             const Execution& execution) {
    const Solution solution = refit(fold, training, candidate, execution);
    note(fold, training, solution.warnings);
    visit_(fold, candidate, solution.model, execution);
  }

  [[nodiscard]] Solution refit(std::size_t fold, const Statistics& training, std::size_t candidate,
                               const Execution& execution) const {
    const Options& options = refits_.candidates[candidate];
    if (std::optional<Model> lone = lone_class_model(training, options))
      return {std::move(*lone), {}};
    return naming(fold, [&] { return solve(training, options, execution); });
  }

  void note(std::size_t fold, const Statistics& training, const std::vector<Warning>& warnings) {
    const std::scoped_lock lock(mutex_);
    for (std::size_t k = 0; k < training.classes(); ++k) {
      if (training.weights()[k] == 0) findings_.lone_folds[k] = fold;
    }
    for (const Warning& warning : warnings) {
      const auto known = findings_.warnings.find(warning.cause);
      if (known != findings_.warnings.end() && known->second.first <= fold) continue;
      findings_.warnings[warning.cause] = {
          fold, warning_of(warning.cause,
                           say<phrases::first_in_fold>(fold_named(fold), message_of(warning)))};
    }
  }

  const FoldedRows& rows_;
  const Refits& refits_;
  const FoldVisit& visit_;
  double bytes_;
  std::size_t block_;
  CallRunner runner_;
  std::mutex mutex_;  // guards the findings
  FoldFindings findings_;
};

}  // namespace

double statistics_bytes(const FoldedRows& rows, const Refits& refits) {
  const std::size_t features = rows.table().columns;
  std::size_t count = refits.whole_folds.empty() ? rows.table().rows : 0;
  for (const Statistics* fold : refits.whole_folds) {
    count +=
        fold->moments().holds_rows() ? fold->moments().held_count() + fold->classes() : features;
  }
  return bytes_for(features, refits.classes.count, Structure::of(refits.scatter), count);
}

bool fold_statistics_fit(std::size_t features, std::size_t classes, Scatter scatter,
                         std::size_t rows, std::size_t folds) {
  const double each = bytes_for(features, classes, Structure::of(scatter), rows / folds);
  return each * static_cast<double>(folds) <= static_cast<double>(max_statistics_bytes);
}

FoldFindings for_each_fold_model(const FoldedRows& rows, const Refits& refits,
                                 const Execution& execution, const FoldVisit& visit) {
  return FoldWalk(rows, refits, execution, visit).run();
}

}  // namespace discriminant::detail
