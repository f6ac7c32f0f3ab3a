#include "validation/scanner.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "discriminant/fit.hpp"
#include "discriminant/roc.hpp"
#include "statistics/limits.hpp"
#include "support/table_access.hpp"
#include "validation/out_of_fold.hpp"

namespace discriminant::detail {
namespace {

/// The memory that one thread's batch may take, and that of all threads.
constexpr double max_batch_bytes = 0x1p29;
constexpr double max_total_batch_bytes = 0x1p30;

void copy_problem(const Table& table, const Problems& problems, std::size_t p, double* out) {
  const std::size_t features = problems.features(p);
  std::vector<char> cells;
  for (std::size_t i = 0; i < table.rows; ++i) {
    read_columns(table, i, &problems.columns[problems.starts[p]], features, cells,
                 out + (i * features));
  }
}

/// The same problems without the columns that are constant in the whole table.
Problems without_constants(const Table& table, const Problems& problems) {
  Problems varying;
  for (std::size_t p = 0; p < problems.count(); ++p) {
    for (std::size_t j = problems.starts[p]; j < problems.starts[p + 1]; ++j) {
      const Table values = column(table, problems.columns[j]);
      std::size_t i = 1;
      while (i < table.rows && value_at(values, i) == value_at(values, 0)) ++i;
      if (i < table.rows) varying.columns.push_back(problems.columns[j]);
    }
    varying.starts.push_back(varying.columns.size());
  }
  return varying;
}

/// The out-of-fold results of one cross-validation.
class FoldPredictions {
 public:
  FoldPredictions(const FoldSplit& split, Scoring scoring)
      : split_(split),
        scoring_(scoring),
        classes_(split.rows.rows),
        decisions_(scoring == Scoring::roc_auc ? split.rows.rows : 0) {}

  std::int32_t* classes() { return classes_.data(); }
  /// Null unless the score needs them.
  double* decisions() { return decisions_.empty() ? nullptr : decisions_.data(); }

  [[nodiscard]] Scored scored() const {
    const std::int32_t* labels = split_.classes.indices;
    std::vector<double> correct(split_.classes.count);
    std::vector<double> rows(correct);
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      const std::int32_t chosen = classes_[i] == rejected ? split_.rejected_as : classes_[i];
      correct[size(labels[i])] += chosen == labels[i] ? 1 : 0;
      ++rows[size(labels[i])];
    }
    Scored result = scored_by_counts(scoring_, correct, rows);
    if (scoring_ == Scoring::roc_auc) {
      const Table decisions = row_major(decisions_.data(), decisions_.size(), 1);
      result.score = roc_auc({decisions, class_indices(labels)}, {1, {}});
    }
    return result;
  }

 private:
  const FoldSplit& split_;
  Scoring scoring_;
  std::vector<std::int32_t> classes_;
  std::vector<double> decisions_;
};

}  // namespace

/// One problem's columns under one labelling. They are copied unless they are adjacent.
class Scanner::ProblemRows {
 public:
  ProblemRows(const Scanner& scanner, std::size_t problem, const Shuffler::Draw& draw)
      : split_(scanner.split_) {
    const Table table = split_.rows;
    const std::size_t features = scanner.problems_.features(problem);
    const std::size_t* columns = &scanner.problems_.columns[scanner.problems_.starts[problem]];
    const std::vector<double>& epsilons = scanner.split_.epsilons;
    split_.epsilons.resize(features);
    bool are_adjacent = true;
    for (std::size_t j = 0; j < features; ++j) {
      split_.epsilons[j] = epsilons.empty() ? epsilon_of(table) : epsilons[columns[j]];
      are_adjacent = are_adjacent && columns[j] == columns[0] + j;
    }
    if (!scanner.all_rows_.empty()) {
      const double* own = &scanner.all_rows_[problem * table.rows * features];
      split_.rows = row_major(own, table.rows, features);
    } else if (are_adjacent) {
      split_.rows = column(table, columns[0]);
      split_.rows.columns = features;
    } else {
      values_.resize(table.rows * features);
      copy_problem(table, scanner.problems_, problem, values_.data());
      split_.rows = row_major(values_.data(), table.rows, features);
    }
    if (!draw.labels.empty()) split_.classes.indices = draw.labels.data();
    if (!draw.folds.empty()) split_.folds.indices = draw.folds.data();
  }

  [[nodiscard]] const FoldSplit& split() const { return split_; }

 private:
  FoldSplit split_;
  std::vector<double> values_;
};

Scanner::Scanner(const FoldSplit& split, const Problems& problems, const Options& options,
                 const ScanOptions& scan_options, ProgressMeter& meter, Scan& result)
    : split_(split),
      problems_(problems),
      options_(options),
      scan_options_(scan_options),
      meter_(meter),
      result_(result),
      refitter_(meter.execution()),
      targets_(scan_options.generalize ? problems.count() : 1) {
  if (!scan_options.generalize) return;
  const std::size_t each = split.rows.rows * problems.features(0);
  all_rows_.resize(targets_ * each);
  refitter_.run(targets_, 0, [&](std::size_t p, const Execution& /*execution*/) {
    copy_problem(split.rows, problems, p, &all_rows_[p * each]);
  });
}

void Scanner::score_true_labels() {
  result_.accuracies = result_.scores = std::vector<double>(problems_.count() * targets_, NAN);
  if (scan_options_.patterns && split_.classes.count == 2 && !is_quadratic(options_.kind))
    result_.patterns.resize(problems_.columns.size());
  run_batches(problems_);
  refit_the_rest();
  for (const auto& [cause, found] : warnings_) {
    const Message message = in_table(Message::of(found.warning), found.first);
    result_.warnings.push_back(
        problems_.count() == 1
            ? warning_of(cause, message)
            : warning_of(cause, "In {} of {} problems, of which the first is {}: {}", found.count,
                         problems_.count(), Argument(Subject::problem, found.first), message));
  }
}

void Scanner::score_permutations(const Shuffler& shuffler) {
  shuffler_ = &shuffler;
  result_.null.assign(labellings() * result_.scores.size(), NAN);
  is_unfit_.resize(labellings());
  // A fit drops constant columns, and the true labels have already warned of that. Only the
  // identity target depends on them.
  const bool drops =
      (options_.diagonal_target || options_.shrinkage == 0) && !scan_options_.generalize;
  run_batches(drops ? without_constants(split_.rows, problems_) : problems_);
  refit_the_rest();
  for (std::size_t labelling = 0; labelling < labellings(); ++labelling) {
    if (is_unfit_[labelling]) redraw(labelling);
  }
}

std::size_t Scanner::labellings() const {
  return shuffler_ == nullptr ? 1 : scan_options_.permutations;
}

double* Scanner::scores_of(std::size_t labelling, std::size_t problem) const {
  std::vector<double>& scores = shuffler_ == nullptr ? result_.scores : result_.null;
  return &scores[((labelling * problems_.count()) + problem) * targets_];
}

void Scanner::store(std::size_t labelling, std::size_t problem, std::size_t target,
                    Scored scored) const {
  scores_of(labelling, problem)[target] = scored.score;
  if (shuffler_ == nullptr) result_.accuracies[(problem * targets_) + target] = scored.accuracy;
}

// The costs are rough counts of CPU cycles for one problem and labelling. Ordinary fits have a
// fixed cost for each fold, but larger blocks, and a low-rank form for wide problems.
bool Scanner::is_faster_batched(std::size_t features, const Group& group) const {
  if (features == 0 || BatchedLda::bytes(split_, options_, features) > max_batch_bytes)
    return false;
  if (is_diagonal(options_.kind)) return true;
  const auto n = static_cast<double>(split_.rows.rows);
  const auto d = static_cast<double>(features);
  const auto folds = static_cast<double>(split_.folds.count);
  const double training = n - (n / folds) - static_cast<double>(split_.classes.count);
  const bool shrinks = always_shrinks(options_) || training < AmpleSizes(options_, d).pooled;
  if (!shrinks && training < d) return false;
  const bool cuts_again = shuffler_ != nullptr && shuffler_->cuts_again();
  const double loads = cuts_again ? 1 : 1 / static_cast<double>(labellings());
  const double batched =
      ((loads * n * d * d / 2) + ((shrinks ? 1 : loads) * folds * d * d * d / 3)) /
      static_cast<double>(group.problems.size() * group.copies);
  const bool is_wide = is_low_rank(features, split_.classes.count, Structure::of(options_.kind),
                                   static_cast<std::size_t>(n - (n / folds)));
  const double rank = is_wide ? training : d;
  const double ordinary = (n * d * rank / 8) + (folds * (4e4 + (rank * rank * d / 6)));
  return batched < ordinary;
}

std::vector<Scanner::Group> Scanner::groups_of(const Problems& columns) const {
  std::vector<std::size_t> order(columns.count());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(columns.features(a), a) < std::pair(columns.features(b), b);
  });
  const std::size_t lanes = BatchedLda::lanes();
  const bool shares_folds = shuffler_ == nullptr || !shuffler_->cuts_again();
  std::vector<Group> groups;
  for (std::size_t i = 0; i < order.size();) {
    const std::size_t features = columns.features(order[i]);
    Group group{{}, 1};
    while (i < order.size() && group.problems.size() < lanes &&
           columns.features(order[i]) == features)
      group.problems.push_back(order[i++]);
    if (shares_folds) group.copies = std::min(lanes / group.problems.size(), labellings());
    if (is_faster_batched(features, group)) groups.push_back(std::move(group));
  }
  return groups;
}

void Scanner::run_batches(const Problems& columns) {
  if (!BatchedLda::takes(options_)) return;
  const std::vector<Group> groups = groups_of(columns);
  if (groups.empty()) return;
  TaskRunner runner(meter_.execution());
  // Each task loads its rows once, so a group's labellings are split only to occupy the threads.
  const std::size_t wanted = 4 * runner.workers_for(PoolThread::max_threads);
  const std::size_t length =
      padded(1 + ((labellings() - 1) / (1 + ((wanted - 1) / groups.size()))));
  const std::size_t parts = 1 + ((labellings() - 1) / length);
  const double bytes =
      BatchedLda::bytes(split_, options_, columns.features(groups.back().problems[0]));
  std::vector<std::unique_ptr<BatchedLda>> own(
      std::min(runner.workers_for(groups.size() * parts),
               static_cast<std::size_t>(max_total_batch_bytes / bytes)));
  runner.run(groups.size() * parts, own.size(), [&](std::size_t worker, std::size_t task) {
    if (!own[worker])
      own[worker] = std::make_unique<BatchedLda>(split_, options_, scan_options_.scoring);
    const std::size_t first = task % parts * length;
    run_group(*own[worker], columns, groups[task / parts], first,
              std::min(first + length, labellings()), runner);
  });
}

// Lane l has the problem l % count under the labelling l / count. Spare lanes repeat the last
// labelling.
void Scanner::run_group(BatchedLda& lda, const Problems& columns, const Group& group,
                        std::size_t first, std::size_t end, TaskRunner& runner) const {
  const std::size_t count = group.problems.size();
  BatchedLda::ByLane<const std::size_t*> own_columns{};
  for (std::size_t lane = 0; lane < panel; ++lane)
    own_columns[lane] = &columns.columns[columns.starts[group.problems[lane % count]]];
  BatchedLda::ByLane<Shuffler::Draw> draws;
  for (std::size_t next = first; next < end; next += group.copies) {
    runner.checkpoint();
    const std::size_t copies = std::min(group.copies, end - next);
    for (std::size_t copy = 0; shuffler_ != nullptr && copy < copies; ++copy)
      shuffler_->shuffle(next + copy, draws[copy]);
    BatchedLda::ByLane<const std::int32_t*> labels{};
    for (std::size_t lane = 0; lane < panel; ++lane) {
      labels[lane] = shuffler_ == nullptr ? split_.classes.indices
                                          : draws[std::min(lane / count, copies - 1)].labels.data();
    }
    const std::vector<std::int32_t>& folds = draws[0].folds;
    if (next == first || !folds.empty()) {
      lda.load(own_columns, columns.features(group.problems[0]),
               folds.empty() ? split_.folds.indices : folds.data(), runner);
    }
    lda.fit(labels, runner);
    if (shuffler_ == nullptr && lda.is_small_sample()) return;  // the ordinary fits warn of that
    store_batch(lda, group, next, next + copies);
  }
}

void Scanner::store_batch(BatchedLda& lda, const Group& group, std::size_t first,
                          std::size_t end) const {
  const std::size_t count = group.problems.size();
  const std::size_t lanes = count * (end - first);
  const std::size_t features = problems_.features(group.problems[0]);
  if (shuffler_ == nullptr && !result_.patterns.empty()) {
    lda.find_patterns();
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      double* pattern = &result_.patterns[problems_.starts[group.problems[lane]]];
      for (std::size_t j = 0; j < features; ++j) pattern[j] = lda.pattern(lane, j);
    }
  }
  std::size_t done = 0;
  for (std::size_t target = 0; target < targets_; ++target) {
    lda.score(all_rows_.empty() ? nullptr : &all_rows_[target * split_.rows.rows * features]);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::optional<Scored> scored = lda.result(lane);
      if (!scored) continue;
      store(first + (lane / count), group.problems[lane % count], target, *scored);
      ++done;
    }
  }
  meter_.add(done);
}

void Scanner::refit_the_rest() {
  constexpr std::size_t max_listed = 1 << 16;
  std::size_t features = 0;
  for (std::size_t p = 0; p < problems_.count(); ++p)
    features = std::max(features, problems_.features(p));
  const double bytes = 8 * bytes_for(features, split_.classes.count,
                                     Structure::of(scatter_for(options_)), split_.rows.rows);
  const std::size_t count = problems_.count();
  std::vector<std::size_t> listed;
  for (std::size_t next = 0; next < labellings() * count;) {
    for (listed.clear(); next < labellings() * count && listed.size() < max_listed; ++next) {
      const double* scores = scores_of(0, next);
      if (std::any_of(scores, scores + targets_, [](double score) { return std::isnan(score); }))
        listed.push_back(next);
    }
    refitter_.run(listed.size(), bytes, [&](std::size_t i, const Execution& execution) {
      const std::size_t labelling = listed[i] / count;
      try {
        refit(labelling, 0, listed[i] % count, execution);
      } catch (const Diagnosis&) {
        if (shuffler_ == nullptr) throw;
        const std::scoped_lock lock(mutex_);
        is_unfit_[labelling] = true;
      }
    });
  }
}

// A permutation that some problem cannot be fitted to is drawn again for all of them. The true
// labels can be fitted, so the test is still exact, conditional on the labelling being one that
// can.
void Scanner::redraw(std::size_t labelling) {
  constexpr std::uint64_t max_draws = 1000;
  for (std::uint64_t attempt = 1;; ++attempt) {
    try {
      return refitter_.run(problems_.count(), HUGE_VAL, [&](std::size_t p, const Execution& own) {
        refit(labelling, attempt, p, own);
      });
    } catch (const Diagnosis& error) {
      if (attempt + 1 == max_draws)
        fail(error.cause(),
             "{} shuffles of the labels in a row could not be fitted; in the last, {}", max_draws,
             Message::of(error));
    }
  }
}

Message Scanner::in_table(const Message& message, std::size_t problem) const {
  return message.renumbered(Subject::column, [&](std::size_t j) {
    return problems_.columns[problems_.starts[problem] + j];
  });
}

template <class Work>
void Scanner::about(std::size_t problem, const Work& work) const {
  try {
    work();
  } catch (const Diagnosis& error) {
    const Message message = in_table(Message::of(error), problem);
    if (problems_.count() == 1) fail(error.cause(), message);
    fail(error.cause(), "for {}, {}", Argument(Subject::problem, problem), message);
  }
}

void Scanner::refit(std::size_t labelling, std::uint64_t attempt, std::size_t problem,
                    const Execution& execution) {
  Shuffler::Draw draw;
  if (shuffler_ != nullptr) shuffler_->shuffle(labelling + (attempt << 32U), draw);
  const ProblemRows own(*this, problem, draw);
  const FoldSplit& split = own.split();
  FoldPredictions predicted(split, scan_options_.scoring);
  std::vector<std::optional<Model>> models(targets_ > 1 ? split.folds.count : 0);
  about(problem, [&] {
    const RowsByFold rows(split);
    const auto visit = [&](std::size_t fold, std::size_t /*candidate*/, const Solution& solution,
                           const Execution& threads) {
      if (models.empty()) {
        score_fold(rows, fold, solution.model, predicted.classes(), predicted.decisions(), threads);
      } else {
        models[fold] = solution.model;
      }
    };
    const FoldDiagnostics found =
        for_each_fold_model(rows, {split, {options_}}, execution, visit)[0];
    if (shuffler_ != nullptr) return;
    record(problem, validation_warnings(found, options_, WeightTotals::of(split)));
    if (!result_.patterns.empty()) find_pattern(split, problem, execution);
  });
  TaskRunner runner(execution);
  for (std::size_t target = 0; target < targets_; ++target) {
    const bool is_missing = std::isnan(scores_of(labelling, problem)[target]);
    if (!is_missing && attempt == 0) continue;
    if (!models.empty()) {
      runner.checkpoint();
      about(target, [&] {
        const ProblemRows tested(*this, target, draw);
        const RowsByFold rows(tested.split());
        for (std::size_t fold = 0; fold < models.size(); ++fold) {
          if (const std::optional<Model>& model = models[fold])
            score_fold(rows, fold, *model, predicted.classes(), predicted.decisions(), execution);
        }
      });
    }
    store(labelling, problem, target, predicted.scored());
    meter_.add(is_missing ? 1 : 0);
  }
}

// The rows that a robust fit left out do not count, and a missing value counts as its column's
// mean.
void Scanner::find_pattern(const FoldSplit& own, std::size_t problem,
                           const Execution& execution) const {
  const Table& table = own.rows;
  const Fit fitted = fit({table, class_indices(own.classes.indices), std::nullopt, own.epsilons},
                         own.classes.count, options_, execution);
  const Index d = index(table.columns);
  const std::vector<double> means = fitted.statistics.means();
  const std::vector<double>& weights = fitted.statistics.weights();
  const double total = weights[0] + weights[1];
  const VectorXd centre =
      MatrixXd::Map(means.data(), d, 2) * (VectorXd::Map(weights.data(), 2) / total);
  const std::vector<double> coefficients = fitted.model.linear_form().coefficients;
  auto pattern = VectorXd::Map(&result_.patterns[problems_.starts[problem]], d);
  pattern.setZero();
  VectorXd row(d);
  for (std::size_t i = 0; i < table.rows; ++i) {
    if (std::binary_search(fitted.outliers.begin(), fitted.outliers.end(), i)) continue;
    read_row(table, i, row.data());
    row = row.array().isNaN().select(0, row - centre);
    pattern += row * (row.dot(VectorXd::Map(coefficients.data(), d)) / (total - 1));
  }
}

void Scanner::record(std::size_t problem, const std::vector<Warning>& warnings) {
  const std::scoped_lock lock(mutex_);
  for (const Warning& warning : warnings) {
    Occurrences& found =
        warnings_.try_emplace(warning.cause, Occurrences{problem, warning}).first->second;
    if (problem < found.first) found = {problem, warning, found.count};
    ++found.count;
  }
}

}  // namespace discriminant::detail
