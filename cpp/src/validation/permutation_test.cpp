// The permutation test of cross-validated accuracy. LDA has a closed form for each permutation's
// predictions. Other models, and permutations for which that form is unsafe, are refitted.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "discriminant/model.hpp"
#include "gaussian/matrices.hpp"
#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "solve/estimate.hpp"
#include "solve/options.hpp"
#include "solve/solve.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"
#include "validation/fold_models.hpp"
#include "validation/out_of_fold.hpp"

namespace discriminant::detail {
namespace {

/// Permutes borrowed labels within blocks of rows, such as folds or groups, by Fisher-Yates
/// shuffles. Each permutation depends only on the seed and its number, so threads may draw them in
/// any order.
class Shuffler {
 public:
  /// `blocks` has the index of each row's block.
  Shuffler(const std::int32_t* labels, const std::int32_t* blocks, std::size_t rows,
           std::uint64_t seed);

  /// The number of rows in blocks that hold more than one class. No other label can change.
  [[nodiscard]] std::size_t movable_rows() const { return order_.size(); }
  void shuffle(std::uint64_t number, std::vector<std::int32_t>& out) const;

 private:
  const std::int32_t* labels_;
  std::size_t rows_;
  std::uint64_t seed_;
  std::vector<std::size_t> order_;  // the rows of those blocks, block by block
  std::vector<std::size_t> ends_;
};

/// SplitMix64 (Steele, Lea and Flood, 2014): a counter, and a mixing of its bits.
std::uint64_t next_random(std::uint64_t& counter) {
  std::uint64_t bits = counter += 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

std::size_t random_below(std::size_t bound, std::uint64_t& counter) {
  const double uniform =
      static_cast<double>(static_cast<std::int64_t>(next_random(counter) >> 12U)) * 0x1p-52;
  return static_cast<std::size_t>(static_cast<std::int64_t>(uniform * static_cast<double>(bound)));
}

Shuffler::Shuffler(const std::int32_t* labels, const std::int32_t* blocks, std::size_t rows,
                   std::uint64_t seed)
    : labels_(labels), rows_(rows), seed_(seed) {
  std::vector<std::size_t> sorted(rows);
  std::iota(sorted.begin(), sorted.end(), 0);
  std::sort(sorted.begin(), sorted.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(blocks[a], a) < std::pair(blocks[b], b);
  });
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(),
                                  [&](std::size_t i) { return blocks[i] != blocks[*first]; });
    if (std::any_of(first, end, [&](std::size_t i) { return labels[i] != labels[*first]; })) {
      order_.insert(order_.end(), first, end);
      ends_.push_back(order_.size());
    }
    first = end;
  }
}

void Shuffler::shuffle(std::uint64_t number, std::vector<std::int32_t>& out) const {
  out.assign(labels_, labels_ + rows_);
  std::uint64_t counter = seed_ + number;
  counter = next_random(counter);
  std::size_t first = 0;
  for (const std::size_t end : ends_) {
    for (std::size_t i = first + 1; i < end; ++i) {
      std::swap(out[order_[i]], out[order_[first + random_below(i - first + 1, counter)]]);
    }
    first = end;
  }
}

/// One fold's LDA under permuted labels, in closed form. The permutation must keep the class counts
/// of the training rows. The covariance is factored once for all the permutations.
class PermutedLda {
 public:
  /// Whether the closed form applies to the single candidate of `refits`, and is faster than
  /// refitting.
  static bool is_faster(const RowsByFold& rows, const Refits& refits);
  /// `solution` is the fold's fit under the true labels. Empty unless the training rows are ample
  /// and their total scatter is well conditioned, apart from constant columns.
  static std::optional<PermutedLda> of(const RowsByFold& rows, const Refits& refits,
                                       std::size_t fold, const Solution& solution,
                                       const Execution& execution);

  /// How many of the fold's rows a refit with these labels would predict correctly. Empty if that
  /// refit may be singular, or if rounding could change a prediction. The caller must then refit.
  [[nodiscard]] std::optional<std::size_t> count_correct(const std::int32_t* labels) const;

 private:
  PermutedLda() = default;

  MatrixXd whitened_;              // the training rows and then the fold's, as columns
  std::vector<std::size_t> rows_;  // their indices in the table
  Index training_ = 0;
  VectorXd inverse_roots_;  // 1 / sqrt(n_k), or 0 for an empty class
  std::vector<double> class_offsets_;
  double scale_ = 0;     // the decision rule's factor on the scores
  double divisor_ = 0;   // the covariance is the pooled scatter over this
  double rounding_ = 0;  // the relative rounding error of a score
  double max_inflation_ = 0;
};

// The closed form. The total scatter T of the training rows does not depend on their labels. In
// whitened coordinates, where T = I, the within-class scatter is W = I - U U', where column k of U
// is the sum of class k's rows divided by sqrt(n_k). By the Woodbury identity, W^-1 U = U (I -
// U'U)^-1, so each permutation inverts only a matrix of classes by classes.

/// Inverts a positive definite matrix in place by Gauss-Jordan elimination, which needs no pivoting
/// for such a matrix. False unless every pivot is above `min_pivot`.
bool invert_definite(MatrixXd& a, double min_pivot) {
  for (Index p = 0; p < a.cols(); ++p) {
    const double pivot = a(p, p);
    if (!(pivot > min_pivot)) return false;
    a(p, p) = 1;
    a.col(p) /= pivot;
    for (Index j = 0; j < a.cols(); ++j) {
      if (j == p) continue;
      const double factor = std::exchange(a(p, j), 0.0);
      a.col(j) -= factor * a.col(p);
    }
  }
  return true;
}

bool PermutedLda::is_faster(const RowsByFold& rows, const Refits& refits) {
  const Options& options = refits.candidates.front();
  if (options.kind != Kind::lda || !scales_one_scatter(options) || options.decision.costs ||
      options.decision.rejects() || refits.gathers_from_rows)
    return false;
  // Rough costs in CPU cycles for one permutation.
  const auto n = static_cast<double>(rows.table().rows);
  const auto d = static_cast<double>(rows.table().columns);
  const auto classes = static_cast<double>(refits.classes.count);
  const auto folds = static_cast<double>(rows.folds());
  const double own = (folds * ((n * (d + 24)) + (classes * classes * (classes + (2 * d)))) / 2) +
                     (n * d * classes / 2);
  const double refitting = (n * d * (4 + (d / 16))) + (folds * (4e4 + (d * d * d / 4)));
  return n > d + classes && own < refitting && n * d < 0x1p24;
}

std::optional<PermutedLda> PermutedLda::of(const RowsByFold& rows, const Refits& refits,
                                           std::size_t fold, const Solution& solution,
                                           const Execution& execution) {
  const Model& model = solution.model;
  const Parameters& parameters = gaussians_of(model).parameters;
  std::vector<double> constants = parameters.calibration.offsets;
  constants.resize(model.classes());
  const Rule rule = model.scorer().decision.for_scores(1, constants);
  // The offsets of small classes depend on the labels only through the class sizes, unless the
  // covariance is shrunk.
  const bool is_scarce = !parameters.calibration.offsets.empty() &&
                         (model.shrinkages()[0] > 0 || was_singular(solution.warnings));
  if (seen_classes(parameters) < 2 || !is_ranking(rule) || is_scarce) return std::nullopt;

  const std::vector<std::int32_t> zeros(rows.table().rows);
  Statistics all = rows.gather(0, fold, {zeros.data(), 1}, Scatter::pooled, execution);
  all.merge(rows.gather(fold + 1, rows.folds(), {zeros.data(), 1}, Scatter::pooled, execution), 0,
            execution);
  all.moments().form_scatters(execution);
  const Moments& moments = all.moments();
  const double count = moments.total_weight();
  Covariance total(moments, Structure::of(Kind::lda));
  total.add_scatter(moments, 0, count);
  std::vector<std::size_t> constant;
  for (std::size_t j = 0; j < moments.features; ++j) {
    if (moments.max_residuals[j] == 0) constant.push_back(j);
  }
  TaskRunner runner(execution);
  const std::optional<Whitener> whitener = Whitener::of(total.view(), constant, runner);
  if (!whitener) return std::nullopt;

  const Index features = index(moments.features);
  const auto mean = VectorXd::Map(moments.means.data(), features);
  const VectorXd max_magnitudes = mean.cwiseAbs() + (count * total.view().variances()).cwiseSqrt();
  const double relative_noise =
      whitener->root_precisions()
          .cwiseProduct(noise_levels(total.view(), max_magnitudes, moments.epsilons))
          .maxCoeff();
  const double condition = condition_number(total.view(), *whitener, condition_limit, runner);
  if (condition > condition_limit) return std::nullopt;

  PermutedLda lda;
  lda.max_inflation_ = std::min(1e3, 1 / (4 * relative_noise * relative_noise));
  lda.rounding_ = 1e-13 * std::max(condition, 1.0);
  lda.class_offsets_ = class_offsets(rule);
  lda.scale_ = rule.scale;
  lda.divisor_ = covariance_weights(refits.candidates.front(), 0, count, seen_classes(parameters))
                     .pooled_divisor;
  const auto counts = VectorXd::Map(parameters.weights.data(), index(rule.classes)).array();
  lda.inverse_roots_ = (counts > 0).select(counts.rsqrt(), 0);
  lda.training_ = static_cast<Index>(count);

  MatrixXd centred(features, index(rows.table().rows));
  const auto add = [&](const RowChunk& chunk) {
    for (std::size_t i = 0; i < chunk.values.rows; ++i) {
      for (std::size_t j = 0; j < moments.features; ++j) {
        centred(index(j), index(lda.rows_.size())) =
            (value_at(chunk.values, i, j) - moments.means[j]) - moments.mean_remainders[j];
      }
      lda.rows_.push_back(chunk.row(i));
    }
  };
  rows.visit_chunks(0, fold, 0, execution, add);
  rows.visit_chunks(fold + 1, rows.folds(), 0, execution, add);
  rows.visit_chunks(fold, fold + 1, 0, execution, add);
  lda.whitened_ = whitener->apply(centred, runner) / std::sqrt(count);
  return lda;
}

std::optional<std::size_t> PermutedLda::count_correct(const std::int32_t* labels) const {
  const Index classes = inverse_roots_.size();
  MatrixXd u = MatrixXd::Zero(whitened_.rows(), classes);
  for (Index i = 0; i < training_; ++i) u.col(labels[rows_[size(i)]]) += whitened_.col(i);
  u = u * inverse_roots_.asDiagonal();
  MatrixXd inverse = MatrixXd::Identity(classes, classes) - u.transpose().lazyProduct(u);
  if (!invert_definite(inverse, 1 / max_inflation_)) return std::nullopt;
  // This bounds the factor by which any column's variance, given the other columns, is smaller in W
  // than in T. If it is large, the refit may be singular.
  double inflation = 1;
  for (Index k = 0; k < classes; ++k) inflation += inverse(k, k) - 1;
  if (!(inflation < max_inflation_)) return std::nullopt;

  const MatrixXd coefficients =
      u.lazyProduct(inverse) * (scale_ * divisor_ * inverse_roots_).asDiagonal();
  VectorXd offsets = inverse_roots_ / 2;
  for (Index k = 0; k < classes; ++k) offsets[k] *= coefficients.col(k).dot(u.col(k));
  const double coefficient_norm = coefficients.norm();
  const double min_size = scale_ + offsets.maxCoeff();
  std::size_t correct = 0;
  for (Index i = training_; i < whitened_.cols(); ++i) {
    double best = -std::numeric_limits<double>::infinity();
    double second = best;
    Index chosen = 0;
    for (Index k = 0; k < classes; ++k) {
      const double score =
          coefficients.col(k).dot(whitened_.col(i)) - offsets[k] - class_offsets_[size(k)];
      second = std::max(second, std::min(score, best));
      chosen = score > best ? k : chosen;
      best = std::max(best, score);
    }
    const double terms = min_size + std::abs(best) + (coefficient_norm * whitened_.col(i).norm());
    if (!(best - second > rounding_ * inflation * terms)) return std::nullopt;
    correct += chosen == labels[rows_[size(i)]] ? 1 : 0;
  }
  return correct;
}

/// The correct predictions under one permutation, summed over the folds.
struct PermutationCount {
  std::atomic<std::size_t> correct{0};
  std::atomic<std::size_t> folds{0};  // those for which the closed form gave a count
};

void count_in_closed_form(const RowsByFold& rows, const Refits& refits, const Shuffler& shuffler,
                          std::vector<PermutationCount>& counts, const Execution& execution) {
  const std::size_t each =
      1 + ((std::size_t{1} << 20U) / (rows.table().rows * rows.table().columns));
  const std::size_t tasks = (counts.size() + each - 1) / each;
  const auto visit = [&](std::size_t fold, std::size_t /*candidate*/, const Solution& solution,
                         const Execution& own) {
    const auto lda = PermutedLda::of(rows, refits, fold, solution, own);
    if (!lda) return;
    TaskRunner runner(own);
    runner.run(tasks, runner.workers_for(tasks), [&](std::size_t /*worker*/, std::size_t task) {
      std::vector<std::int32_t> labels;
      for (std::size_t p = task * each; p < std::min(counts.size(), (task + 1) * each); ++p) {
        shuffler.shuffle(p, labels);
        if (const auto correct = lda->count_correct(labels.data())) {
          counts[p].correct += *correct;
          ++counts[p].folds;
        }
      }
    });
  };
  for_each_fold_model(rows, refits, execution, visit);
}

std::size_t count_correct(const std::vector<std::int32_t>& predictions, const std::int32_t* labels,
                          std::int32_t rejected_as) {
  std::size_t correct = 0;
  for (std::size_t i = 0; i < predictions.size(); ++i)
    correct += (predictions[i] == rejected ? rejected_as : predictions[i]) == labels[i] ? 1 : 0;
  return correct;
}

// The number of correct predictions under one permutation, by refitting every fold. A permutation
// that cannot be fitted is drawn again. The true labels can be fitted, so the test is still exact,
// conditional on the labelling being one that can.
std::size_t count_by_refitting(const RowsByFold& rows, Refits refits, const Shuffler& shuffler,
                               std::size_t number, std::int32_t rejected_as,
                               const Execution& execution) {
  constexpr std::uint64_t max_draws = 1000;
  std::vector<std::int32_t> labels;
  std::vector<std::int32_t> chosen(rows.table().rows);
  for (std::uint64_t draw = 0;; ++draw) {
    shuffler.shuffle(number + (draw << 32U), labels);
    refits.classes.indices = labels.data();
    try {
      score_folds(rows, refits, chosen.data(), nullptr, execution);
      break;
    } catch (const Diagnosis& error) {
      if (draw + 1 == max_draws)
        fail(error.cause(),
             "{} shuffles of the labels in a row could not be fitted; in the last, {}", max_draws,
             Message::of(error));
    }
  }
  return count_correct(chosen, labels.data(), rejected_as);
}

/// The number of correct out-of-fold predictions under each permutation.
std::vector<std::size_t> count_correct_when_shuffled(const RowsByFold& rows, const Refits& refits,
                                                     const Shuffler& shuffler, std::size_t count,
                                                     std::int32_t rejected_as,
                                                     const Execution& execution) {
  std::vector<PermutationCount> counts(count);
  if (PermutedLda::is_faster(rows, refits))
    count_in_closed_form(rows, refits, shuffler, counts, execution);
  std::vector<std::size_t> correct(count);
  std::vector<std::size_t> need_refit;
  for (std::size_t p = 0; p < count; ++p) {
    correct[p] = counts[p].correct;
    if (counts[p].folds < rows.folds()) need_refit.push_back(p);
  }
  NestedRunner(execution).run(need_refit.size(), 8 * statistics_bytes(rows, refits),
                              [&](std::size_t i, const Execution& own) {
                                correct[need_refit[i]] = count_by_refitting(
                                    rows, refits, shuffler, need_refit[i], rejected_as, own);
                              });
  return correct;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

PermutationTest permutation_test(const FoldSplit& split, const Options& options,
                                 std::size_t permutations, std::uint64_t seed,
                                 std::optional<RowIndices> groups, const Execution& execution) {
  check_validation(options);
  check_options(options, split.classes.count);
  require(permutations >= 1 && permutations <= max_permutations, Cause::option,
          "`n_permutations` must be an integer from 1 to {}, not {}", max_permutations,
          permutations);
  require(!split.weights && split.fold_totals.empty(), Cause::unsupported,
          "a permutation test needs all the rows at once, without weights");
  const std::size_t count = split.rows.rows;
  if (groups) check_groups(*groups, split.folds.indices, count);
  const RowsByFold rows(split);
  const Refits refits(split, {options});
  std::vector<std::int32_t> predictions(count);
  const auto found = score_folds(rows, refits, predictions.data(), nullptr, execution);
  PermutationTest test;
  test.warnings = validation_warnings(found[0], options, WeightTotals::of(split));

  const Shuffler shuffler(split.classes.indices, groups.value_or(split.folds).indices, count, seed);
  const char* unit = groups ? "group" : "fold";
  const char* remedy = groups ? "test one row for each group, such as its mean, without groups"
                              : "use fewer folds, which each hold several classes";
  require(shuffler.movable_rows() > 0, Cause::folds,
          "each {} has one class, so no label can move within its {}; {}", unit, unit, remedy);
  if (2 * shuffler.movable_rows() < count) {
    const char* const text =
        "only {} of {} rows share their {} with another class, so shuffling changes little and the "
        "p-value is too high; {}";
    test.warnings.push_back(
        warning_of(Warning::Cause::folds, text, shuffler.movable_rows(), count, unit, remedy));
  }

  const auto share = [](std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const std::size_t observed = count_correct(predictions, split.classes.indices, split.rejected_as);
  std::size_t as_good = 0;
  for (const std::size_t correct : count_correct_when_shuffled(rows, refits, shuffler, permutations,
                                                               split.rejected_as, execution)) {
    test.null.push_back(share(correct, count));
    as_good += correct >= observed ? 1 : 0;
  }
  test.accuracy = share(observed, count);
  test.p_value = share(1 + as_good, 1 + permutations);
  return test;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
