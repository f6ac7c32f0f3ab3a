// The ROC curve and the area under it (AUC).

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "discriminant/roc.hpp"
#include "metrics/radix_sort.hpp"
#include "metrics/sampling.hpp"
#include "support/message.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

// The AUC as the Mann-Whitney statistic: the fraction of (positive, negative) pairs that are
// correctly ordered. As in a sample sort, the scores are distributed into ranges of about equal
// size. Pairs in different ranges are counted from the ranges' sizes, and each range is then sorted
// separately.

constexpr std::size_t ranges = 256;
constexpr std::size_t buckets = 2 * ranges;  // a range's negatives, then its positives
constexpr std::size_t segment_rows = 65'536;

using Keys = std::vector<Unweighted>;

/// The boundaries of the ranges, which are quantiles of a sample of the scores.
class Ranges {
 public:
  explicit Ranges(const Table& scores) {
    constexpr std::size_t samples_each = 16;
    std::vector<std::uint64_t> sample(ranges * samples_each);
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = key_of(value_at(scores, scores.rows / sample.size() * i));
    }
    std::sort(sample.begin(), sample.end());
    for (std::size_t r = 0; r < ranges; ++r) starts_[r] = sample[r * samples_each];
  }

  /// Finds the range of each of N keys. The binary searches are interleaved to hide memory latency.
  template <std::size_t N>
  void find(const Unweighted* items, std::array<std::size_t, N>& found) const {
    found.fill(0);
    for (std::size_t step = ranges / 2; step > 0; step /= 2) {
      for (std::size_t i = 0; i < N; ++i) {
        found[i] += step * static_cast<std::size_t>(items[i].key >= starts_[found[i] + step]);
      }
    }
  }

 private:
  std::array<std::uint64_t, ranges> starts_{};
};

/// All the keys. Within each segment of rows they are ordered by bucket, that is, by range and then
/// by outcome.
class BucketedKeys {
 public:
  explicit BucketedKeys(std::size_t rows)
      : keys_(new Unweighted[rows]),  // NOLINT(modernize-make-unique): that would zero them
        ends_((rows + segment_rows - 1) / segment_rows) {}

  [[nodiscard]] std::size_t segments() const { return ends_.size(); }

  /// Distributes one segment's keys into their buckets. False if a score is NaN or an outcome is
  /// not 0 or 1.
  bool distribute(const Outcomes& outcomes, const Ranges& search, std::size_t segment,
                  Keys& scratch, std::vector<std::int32_t>& places) {
    const std::size_t first = segment * segment_rows;
    const Table scores =
        slice(outcomes.scores, first, std::min(segment_rows, outcomes.scores.rows - first));
    scratch.resize(segment_rows);
    places.resize(segment_rows);
    outcomes.classes(first, scores.rows, places.data());
    for (std::size_t i = 0; i < scores.rows; ++i) {
      const double score = value_at(scores, i);
      if (std::isnan(score) || static_cast<std::uint32_t>(places[i]) > 1) return false;
      scratch[i] = {key_of(score)};
    }
    std::array<std::size_t, 8> found{};
    for (std::size_t i = 0; i < scores.rows; i += found.size()) {
      search.find(&scratch[i], found);
      for (std::size_t j = 0; j < found.size(); ++j)
        places[i + j] += static_cast<std::int32_t>(2 * found[j]);
    }
    auto& ends = ends_[segment];
    const auto bucket = [&](std::size_t i) { return static_cast<std::size_t>(places[i]); };
    for (std::size_t i = 0; i < scores.rows; ++i) ++ends[bucket(i)];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::uint32_t{0});
    for (std::size_t i = 0; i < scores.rows; ++i) keys_[first + ends[bucket(i)]++] = scratch[i];
    return true;
  }

  void collect(std::size_t bucket, Keys& out) const {
    out.clear();
    for (std::size_t segment = 0; segment < segments(); ++segment) {
      const Unweighted* keys = &keys_[segment * segment_rows];
      const auto& ends = ends_[segment];
      out.insert(out.end(), keys + (bucket == 0 ? 0 : ends[bucket - 1]), keys + ends[bucket]);
    }
  }

 private:
  std::unique_ptr<Unweighted[]> keys_;
  std::vector<std::array<std::uint32_t, buckets>> ends_;
};

/// Twice the Mann-Whitney U of two sorted lists: 2 for each pair in which the positive comes first,
/// and 1 for each tie.
std::uint64_t twice_u(const Keys& negatives, const Keys& positives) {
  std::uint64_t twice_u_sum = 0;
  std::size_t n = 0;
  std::size_t p = 0;
  while (n < negatives.size() && p < positives.size()) {
    const std::uint64_t key = negatives[n].key;
    if (key == positives[p].key) {
      const std::size_t ahead = p;
      while (p < positives.size() && positives[p].key == key) ++p;
      for (; n < negatives.size() && negatives[n].key == key; ++n) twice_u_sum += ahead + p;
      continue;
    }
    // The comparison is unpredictable, so it is done with arithmetic instead of a branch.
    const auto negative_first = static_cast<std::size_t>(key < positives[p].key);
    twice_u_sum += negative_first * 2 * p;
    n += negative_first;
    p += 1 - negative_first;
  }
  return twice_u_sum + (std::uint64_t{2} * p * (negatives.size() - n));
}

/// A parallel, cache-friendly AUC for many unweighted scores. Empty for other input, and for
/// invalid input, whose error the general path reports.
std::optional<double> mann_whitney_auc(const Outcomes& outcomes, const Execution& execution) {
  const std::size_t rows = outcomes.scores.rows;
  // So the pair count fits in 64 bits.
  constexpr std::uint64_t max_rows = std::uint64_t{1} << 32U;
  if (outcomes.weights || outcomes.reversed || outcomes.scores.columns != 1 ||
      rows < segment_rows || rows > max_rows) {
    return std::nullopt;
  }
  struct Scratch {
    Keys negatives, positives, spare;
    std::vector<std::int32_t> places;
  };
  TaskRunner runner(execution);
  const Ranges search(outcomes.scores);
  BucketedKeys bucketed(rows);
  std::vector<Scratch> scratch(runner.workers_for(bucketed.segments()));
  std::atomic<bool> faulty{false};
  runner.run(bucketed.segments(), scratch.size(), [&](std::size_t worker, std::size_t segment) {
    Scratch& own = scratch[worker];
    if (!bucketed.distribute(outcomes, search, segment, own.spare, own.places)) faulty = true;
  });
  if (faulty) return std::nullopt;

  struct Count {
    std::uint64_t negatives, positives, twice_u_sum;
  };
  std::vector<Count> counts(ranges);
  runner.run(ranges, scratch.size(), [&](std::size_t worker, std::size_t range) {
    Scratch& own = scratch[worker];
    bucketed.collect(2 * range, own.negatives);
    bucketed.collect((2 * range) + 1, own.positives);
    counts[range] = {own.negatives.size(), own.positives.size(), 0};
    if (own.negatives.empty() || own.positives.empty()) return;
    RadixSort<Unweighted>::sort_on_one_thread(own.negatives, own.spare, runner);
    RadixSort<Unweighted>::sort_on_one_thread(own.positives, own.spare, runner);
    counts[range].twice_u_sum = twice_u(own.negatives, own.positives);
  });
  Count all{};
  for (const Count& count : counts) {
    all.twice_u_sum += count.twice_u_sum + (2 * all.positives * count.negatives);
    all.negatives += count.negatives;
    all.positives += count.positives;
  }
  if (all.negatives == 0 || all.positives == 0) return std::nullopt;
  return static_cast<double>(all.twice_u_sum) /
         static_cast<double>(2 * all.negatives * all.positives);
}

// The general path: the whole curve, and its area by the trapezoidal rule.

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The negative and the positive rows, each by descending score.
template <class Item>
std::array<std::vector<Item>, 2> rank(const Outcomes& outcomes, TaskRunner& runner) {
  const std::size_t rows = outcomes.scores.rows;
  std::array<std::vector<Item>, 2> groups;
  // Reserved pages cost nothing until they are written.
  for (auto& group : groups) group.reserve(rows);
  std::array<std::int32_t, 4096> classes{};
  for (std::size_t first = 0; first < rows; first += classes.size()) {
    runner.checkpoint();
    const std::size_t count = std::min(classes.size(), rows - first);
    outcomes.classes(first, count, classes.data());
    for (std::size_t i = 0; i < count; ++i) {
      const double weight = weight_of(outcomes.weights, first + i);
      if (weight == 0) continue;
      const double score = value_at(outcomes.scores, first + i);
      if (std::isnan(score))
        fail(Cause::not_finite, "the score in {} is NaN; remove the row or score it",
             row_named(first + i));
      const auto outcome = static_cast<std::uint32_t>(classes[i]);
      if (outcome > 1) fail(Cause::label, "the outcome in {} is not 0 or 1", row_named(first + i));
      groups[outcome].push_back(Item::of(outcomes.reversed ? -score : score, weight));
    }
  }
  if (groups[0].empty() || groups[1].empty()) {
    fail(Cause::label,
         "a ROC curve needs two classes, but there are no {} rows with positive weight; check the "
         "labels and pos_label",
         groups[0].empty() ? "negative" : "positive");
  }
  std::vector<Item> spare;
  spare.reserve(std::max(groups[0].size(), groups[1].size()));
  for (auto& group : groups) RadixSort<Item>::sort(group, spare, runner);
  return groups;
}

/// Calls `visit(score, true_positives, false_positives)` for each distinct score, descending, with
/// the total weights at or above it. Returns the area under those points.
template <class Item, class Visit>
double walk_curve(const Outcomes& outcomes, TaskRunner& runner, const Visit& visit) {
  const auto groups = rank<Item>(outcomes, runner);
  // Scaling the totals to about 1 by powers of two is exact, and keeps their product in range.
  std::array<double, 2> scales{};
  for (std::size_t g = 0; g < 2; ++g) {
    double total = 0;
    for (const Item& item : groups[g]) total += item.weight;
    scales[g] = std::ldexp(1.0, -std::max(std::ilogb(total), -1000));
  }
  auto negative = groups[0].begin();
  auto positive = groups[1].begin();
  const auto next_key = [](auto item, const auto& group) {
    return item == group.end() ? std::numeric_limits<std::uint64_t>::max() : item->key;
  };
  double true_positives = 0;
  double false_positives = 0;
  double twice_area = 0;
  for (std::size_t step = 1; negative != groups[0].end() || positive != groups[1].end(); ++step) {
    if (step % (1U << 20U) == 0) runner.checkpoint();
    const std::uint64_t key =
        std::min(next_key(negative, groups[0]), next_key(positive, groups[1]));
    const double earlier_positives = true_positives;
    const double earlier_negatives = false_positives;
    for (; next_key(positive, groups[1]) == key; ++positive) true_positives += positive->weight;
    for (; next_key(negative, groups[0]) == key; ++negative) false_positives += negative->weight;
    twice_area += (false_positives - earlier_negatives) * scales[0] *
                  ((earlier_positives * scales[1]) + (true_positives * scales[1]));
    visit(score_of(key), true_positives, false_positives);
  }
  return std::min(1.0,
                  twice_area / (2 * (true_positives * scales[1]) * (false_positives * scales[0])));
}

template <class Visit>
double walk_curve(const Outcomes& outcomes, const Execution& execution, const Visit& visit) {
  if (outcomes.scores.columns != 1) fail(Cause::shape, "scores must be one column");
  TaskRunner runner(execution);
  if (!outcomes.weights) return walk_curve<Unweighted>(outcomes, runner, visit);
  check_weights(*outcomes.weights, outcomes.scores.rows, runner);
  return walk_curve<Weighted>(outcomes, runner, visit);
}

/// A threshold t with lower <= t < upper.
double between(double lower, double upper) {
  const double middle = (lower / 2) + (upper / 2);
  return middle > lower && middle < upper ? middle : lower;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

RocCurve roc_curve(const Outcomes& outcomes, const Execution& execution) {
  const double sign = outcomes.reversed ? -1 : 1;
  RocCurve curve{{}, {0}, {0}, {}, outcomes.reversed};
  curve.auc = walk_curve(outcomes, execution, [&](double score, double tp, double fp) {
    curve.scores.push_back(sign * score);
    curve.true_positives.push_back(tp);
    curve.false_positives.push_back(fp);
  });
  curve.thresholds.assign(curve.scores.size() + 1, sign * infinity);
  for (std::size_t i = 1; i < curve.scores.size(); ++i) {
    const auto [lower, upper] = std::minmax(curve.scores[i - 1], curve.scores[i]);
    curve.thresholds[i] = between(lower, upper);
  }
  curve.thresholds.back() *= -1;
  add_sampling(curve, outcomes, execution);
  return curve;
}

double roc_auc(const Outcomes& outcomes, const Execution& execution) {
  if (const auto area = mann_whitney_auc(outcomes, execution)) return *area;
  return walk_curve(outcomes, execution, [](double, double, double) {});
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
