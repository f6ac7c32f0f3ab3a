// Leave-one-out: closed forms where they hold, and true refits for the other rows.

#include "discriminant/leave_one_out.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "gaussian/parameters.hpp"
#include "resample/downdate.hpp"
#include "resample/row_products.hpp"
#include "solve/findings.hpp"
#include "solve/options.hpp"
#include "statistics/limits.hpp"
#include "support/table_access.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

struct Failure {
  std::size_t row;
  Cause cause;
  Message message;
};

/// Refits without each of some rows. Subtracting a row from the statistics would leave rounding
/// where the scatter should be singular, so rows are only ever added: each half of a range gains
/// the other half, which adds every row log2(n) times.
class Refitter {
 public:
  Refitter(const Batch& batch, const std::int32_t* labels, const std::vector<std::size_t>& targets,
           const Statistics& all, const Options& options, double* out, const Execution& execution)
      : batch_(batch),
        labels_(labels),
        targets_(targets),
        all_(all),
        options_(options),
        out_(out),
        execution_(execution),
        runner_(execution) {}

  /// Returns a warning if any refit was singular.
  std::optional<Warning> run() {
    std::vector<double> weights(batch_.rows.rows, 1.0);
    for (const std::size_t row : targets_) weights[row] = 0;
    Batch others = batch_;
    others.weights = row_major(weights.data(), weights.size(), 1);
    const Statistics base(others, all_.classes(), all_.scatter(), execution_);

    const std::size_t count = targets_.size();
    const Moments& moments = all_.moments();
    const double bytes =
        bytes_for(moments.features, moments.classes, moments.structure, batch_.rows.rows);
    const std::size_t tasks = bytes > 1e7 ? 1 : std::clamp<std::size_t>(count / 32, 1, 16);
    runner_.run(tasks, runner_.workers_for(tasks), [&](std::size_t /*worker*/, std::size_t task) {
      const std::size_t begin = count * task / tasks;
      const std::size_t end = count * (task + 1) / tasks;
      refit_range(with(with(base, 0, begin), end, count), begin, end);
    });
    if (failure_) fail(failure_->cause, failure_->message);
    if (singular_rows_ == 0) return std::nullopt;
    const auto& [row, message] = first_singular_;
    return warning_of(Warning::Cause::singular_covariance,
                      say<phrases::singular_refits>(singular_rows_, row_named(row), message));
  }

 private:
  /// `statistics` with targets [begin, end) added.
  Statistics with(Statistics statistics, std::size_t begin, std::size_t end) {
    const std::size_t features = all_.features();
    const std::size_t run = std::max<std::size_t>(64, (std::size_t{1} << 20U) / features);
    for (; begin < end; begin += run) {
      std::vector<double> cells;
      std::vector<std::int32_t> classes;
      for (std::size_t t = begin; t < std::min(end, begin + run); ++t) {
        for (std::size_t j = 0; j < features; ++j)
          cells.push_back(cell(batch_.rows, targets_[t], j));
        classes.push_back(labels_[targets_[t]]);
      }
      statistics.update({row_major(cells.data(), classes.size(), features),
                         class_indices(classes.data()), std::nullopt, all_.moments().epsilons},
                        inner_);
      runner_.checkpoint();
    }
    return statistics;
  }

  // NOLINTNEXTLINE(misc-no-recursion): the range halves at each level
  void refit_range(Statistics outside, std::size_t begin, std::size_t end) {
    if (end - begin == 1) return refit(outside, targets_[begin]);
    const std::size_t middle = (begin + end) / 2;
    refit_range(with(outside, middle, end), begin, middle);
    refit_range(with(std::move(outside), begin, middle), middle, end);
  }

  /// Keeps the failure of the earliest row, whichever thread meets it.
  void refit(const Statistics& statistics, std::size_t row) {
    try {
      score(statistics, row);
    } catch (const Diagnosis& error) {
      const std::scoped_lock lock(mutex_);
      if (failure_ && failure_->row < row) return;
      failure_ = {row, error.cause(),
                  say<phrases::without>(row_named(row), renumbered(Message::of(error), row))};
    }
  }

  void score(const Statistics& statistics, std::size_t row) {
    double* posteriors = out_ + (row * all_.classes());
    if (!is_alone(row)) return score(statistics, options_, row, posteriors);
    const std::size_t gone = class_index(row);
    Options options = options_;
    std::vector<double> priors = options.decision.priors.value_or(all_.weights());
    priors.erase(priors.begin() + static_cast<std::ptrdiff_t>(gone));
    const double total = std::accumulate(priors.begin(), priors.end(), 0.0);
    if (total == 0) fail<errors::no_prior_left>();
    for (double& prior : priors) prior /= total;
    options.decision.priors = priors;
    std::vector<std::size_t> kept(priors.size());
    for (std::size_t k = 0; k < kept.size(); ++k) kept[k] = k < gone ? k : k + 1;
    std::vector<double> rest(kept.size(), 1.0);
    if (kept.size() > 1) score(statistics.select(kept), options, row, rest.data());
    posteriors[gone] = 0;
    for (std::size_t k = 0; k < kept.size(); ++k) posteriors[kept[k]] = rest[k];
  }

  void score(const Statistics& statistics, const Options& options, std::size_t row, double* out) {
    const Solution solution = solve(statistics, options, inner_);
    solution.model.score(slice(batch_.rows, row, 1), Output::posterior, out, inner_);
    if (!was_singular(solution.warnings)) return;
    const std::scoped_lock lock(mutex_);
    if (singular_rows_++ > 0 && row > first_singular_.first) return;
    first_singular_ = {row, renumbered(message_of(solution.warnings[0]), row)};
  }

  [[nodiscard]] std::size_t class_index(std::size_t row) const {
    return static_cast<std::size_t>(labels_[row]);
  }
  [[nodiscard]] bool is_alone(std::size_t row) const {
    return all_.weights()[class_index(row)] == 1;
  }

  /// A refit's message, with its classes numbered as in the full fit.
  [[nodiscard]] Message renumbered(const Message& message, std::size_t row) const {
    if (!is_alone(row)) return message;
    return message.renumbered([&](std::size_t k) { return k < class_index(row) ? k : k + 1; });
  }

  const Batch& batch_;
  const std::int32_t* labels_;
  const std::vector<std::size_t>& targets_;
  const Statistics& all_;
  const Options& options_;
  double* out_;
  const Execution& execution_;
  TaskRunner runner_;
  const Execution inner_{1, [this] {
                           runner_.checkpoint();
                           return false;
                         }};

  std::mutex mutex_;  // guards the members below
  std::size_t singular_rows_ = 0;
  std::pair<std::size_t, Message> first_singular_;
  std::optional<Failure> failure_;
};

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

std::vector<Warning> leave_one_out(const Batch& batch, std::size_t classes, const Options& options,
                                   double* out, const Execution& execution) {
  if (!has_density(options.kind)) fail<errors::fisher_left_out>();
  if (batch.weights) fail<errors::weights_left_out>();
  if (options.half_life) fail<errors::half_life_left_out>();
  require<errors::holes_left_out>(!options.decision.marginalize || !has_nan(batch.rows));
  const Statistics all(batch, classes, scatter_for(options), execution);
  if (std::count(all.weights().begin(), all.weights().end(), 0.0) > 0) {
    fail<errors::empty_class_left_out>();
  }
  Findings findings;
  Solution full = solve_with_findings(all, options, findings, execution);
  std::vector<std::int32_t> labels(batch.rows.rows);
  batch.classes(0, labels.size(), labels.data());

  const bool singular = was_singular(full.warnings);
  std::vector<std::size_t> targets;
  const bool wide = all.moments().holds_rows();
  if (wide && !singular && (options.auto_shrinkage || options.shrinkage > 0)) {
    targets = leave_out_of_products(full.model, all.moments(), options, batch.rows, labels.data(),
                                    out, execution);
  } else if (findings.within_is_singular || findings.blended_classes.size() == classes ||
             (wide && singular) || !scales_one_scatter(options)) {
    targets.resize(labels.size());
    std::iota(targets.begin(), targets.end(), 0);
  } else {
    targets = downdate_rows(full.model, all.moments(), options, findings, batch.rows, labels.data(),
                            out, execution);
  }
  if (targets.empty()) return std::move(full.warnings);

  Options fixed = options;
  fixed.decision = {full.model.priors()};
  fixed.decision.temperature = options.decision.temperature;
  const auto warning = Refitter(batch, labels.data(), targets, all, fixed, out, execution).run();
  if (warning && !singular) full.warnings.push_back(*warning);
  return std::move(full.warnings);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
