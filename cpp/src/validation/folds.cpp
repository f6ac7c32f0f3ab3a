#include "discriminant/folds.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "support/checks.hpp"
#include "support/message.hpp"
#include "support/random.hpp"
#include "support/table_access.hpp"
#include "validation/rows_by_fold.hpp"

namespace discriminant::detail {
namespace {

void check_count_of_folds(std::size_t count, std::size_t max_folds, const char* units) {
  require(count >= 2, Cause::option, "`cv` must be a number of folds from 2, not {}", count);
  require(count <= max_folds, Cause::folds,
          "{} folds are more than the {} {}; set `cv` to at most {}", count, max_folds, units,
          max_folds);
}

[[noreturn]] void refuse_changed_rows() {
  fail(Cause::shape,
       "the rows differ from those of the first pass; do not change the data during a validation");
}

/// Assigns one class's rows to folds, in order, as one contiguous run per fold.
class ClassRuns {
 public:
  /// If the rows do not divide evenly, the folds from `first_longer` on, cyclically, get one more
  /// each.
  ClassRuns(std::size_t rows, std::size_t folds, std::size_t first_longer)
      : rows_(rows), folds_(folds), first_longer_(first_longer) {}

  void advance(std::size_t rows) {
    while (rows > 0) {
      if (left_ == 0) start_run();
      const std::size_t taken = std::min(rows, left_);
      left_ -= taken;
      rows -= taken;
    }
  }

  /// The fold of the last row, or 0 before the first.
  [[nodiscard]] std::int32_t fold() const {
    return static_cast<std::int32_t>(std::max<std::size_t>(next_fold_, 1) - 1);
  }

 private:
  [[nodiscard]] std::size_t length(std::size_t fold) const {
    const bool longer = (fold + folds_ - first_longer_) % folds_ < rows_ % folds_;
    return (rows_ / folds_) + (longer ? 1 : 0);
  }

  void start_run() {
    if (length(next_fold_) == 0) next_fold_ = std::max(next_fold_, first_longer_);
    left_ = length(next_fold_);
    if (next_fold_++ >= folds_ || left_ == 0) refuse_changed_rows();
  }

  std::size_t rows_;
  std::size_t folds_;
  std::size_t first_longer_;
  std::size_t next_fold_ = 0;
  std::size_t left_ = 0;  // rows remaining in the current run
};

std::size_t count_positive(const std::vector<std::size_t>& counts) {
  return counts.size() - static_cast<std::size_t>(std::count(counts.begin(), counts.end(), 0U));
}

/// Where a random permutation of `count` items puts item i. A Feistel network permutes the numbers
/// below a power of 4, and is applied again until the result is in range. So it needs no table, and
/// suits rows that come in parts.
std::size_t shuffled_position(std::size_t i, std::size_t count, std::uint64_t seed) {
  unsigned half = 1;
  while ((count - 1) >> half >> half > 0) ++half;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  std::uint64_t position = i;
  for (bool found = false; !found; found = position < count) {
    for (std::uint64_t round = 0; round < 6; ++round) {
      const std::uint64_t low = position & mask;
      position = (low << half) | ((position >> half) ^ (random_bits(seed + round, low) & mask));
    }
  }
  return static_cast<std::size_t>(position);
}

/// Places each group where it least raises the sum, over folds and classes, of the squared share of
/// the class that the fold holds. A tie goes to the fold with the fewest rows.
Folds stratified_groups(const std::vector<std::size_t>& group_rows, std::size_t count,
                        const std::vector<GroupShare>& shares, std::optional<std::uint64_t> seed) {
  constexpr double max_comparisons = 1e9;
  require(static_cast<double>(shares.size()) * static_cast<double>(count) <= max_comparisons,
          Cause::limit, "{} folds are too many for {} groups; set `cv` to a smaller number", count,
          group_rows.size());
  struct ClassLoad {
    double rows = 0;
    std::map<std::size_t, double> by_fold;
  };
  std::map<std::size_t, ClassLoad> classes;
  std::vector<std::vector<std::pair<ClassLoad*, double>>> members(group_rows.size());
  for (const auto& [group, k, rows] : shares) {
    require(group < members.size(), Cause::argument, "a share names a group that does not exist");
    classes[k].rows += static_cast<double>(rows);
    members[group].emplace_back(&classes[k], static_cast<double>(rows));
  }
  std::vector<std::pair<std::uint64_t, std::size_t>> order;
  for (std::size_t group = 0; group < group_rows.size(); ++group) {
    if (group_rows[group] > 0)
      order.emplace_back(
          seed ? random_bits(*seed, order.size()) : ~std::uint64_t{group_rows[group]}, group);
  }
  std::sort(order.begin(), order.end());

  // The sums over classes are rounded in the order of their numbers, which must not break a tie.
  constexpr double tie = 1 + 1e-9;
  Folds folds{std::vector<std::int32_t>(group_rows.size()), count};
  std::vector<std::size_t> fold_rows(count);
  std::vector<double> costs(count);
  for (const auto& [key, group] : order) {
    std::fill(costs.begin(), costs.end(), 0.0);
    for (const auto& [own, rows] : members[group]) {
      for (const auto& [fold, load] : own->by_fold)
        costs[fold] += rows * load / (own->rows * own->rows);
    }
    const double least = *std::min_element(costs.begin(), costs.end());
    std::size_t best = count;
    for (std::size_t fold = 0; fold < count; ++fold) {
      if (costs[fold] <= least * tie && (best == count || fold_rows[fold] < fold_rows[best]))
        best = fold;
    }
    for (const auto& [own, rows] : members[group]) own->by_fold[best] += rows;
    fold_rows[best] += group_rows[group];
    folds.indices[group] = static_cast<std::int32_t>(best);
  }
  return folds;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

std::vector<std::size_t> count_rows(RowIndices keys, std::size_t rows,
                                    const std::optional<Table>& weights) {
  check_rows(keys, rows, weights);
  std::vector<std::size_t> counts(keys.count);
  for (std::size_t i = 0; i < rows; ++i)
    counts[static_cast<std::size_t>(keys.indices[i])] += weight_of(weights, i) > 0 ? 1 : 0;
  return counts;
}

void check_fold_count(std::size_t count, std::size_t rows) {
  check_count_of_folds(count, rows, "rows");
}

std::vector<std::size_t> order_of_appearance(RowIndices keys, std::size_t rows,
                                             const std::optional<Table>& weights) {
  std::vector<bool> seen(keys.count);
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < rows && order.size() < keys.count; ++i) {
    check_class(keys.indices[i], keys.count, i);
    const auto key = static_cast<std::size_t>(keys.indices[i]);
    if (seen[key] || !(weight_of(weights, i) > 0)) continue;
    seen[key] = true;
    order.push_back(key);
  }
  return order;
}

Folds stratified_folds(RowIndices classes, std::size_t rows, std::size_t count,
                       const std::optional<Table>& weights, Dealing dealing) {
  const RowCounts counts{count_rows(classes, rows, weights),
                         std::vector<std::size_t>(classes.count),
                         order_of_appearance(classes, rows, weights)};
  return stratified_folds(classes.indices, rows, count, weights, counts, dealing);
}

// The classes are laid end to end in their order of appearance, and position i of that sequence
// belongs to fold i modulo `count`. That fixes how many rows of each class a fold gets.
Folds stratified_folds(const std::int32_t* classes, std::size_t rows, std::size_t count,
                       const std::optional<Table>& weights, const RowCounts& counts,
                       Dealing dealing) {
  const auto& [total, earlier, order] = counts;
  check_fold_count(count, std::accumulate(total.begin(), total.end(), std::size_t{0}));
  check_rows({classes, total.size()}, rows, weights);
  require(earlier.size() == total.size(), Cause::shape, "give both counts of rows for every class");
  std::vector<std::size_t> starts(total.size());
  std::size_t start = 0;
  for (const std::size_t k : order) {
    starts.at(k) = start;
    start += total[k];
  }

  Folds folds{std::vector<std::int32_t>(rows), count};
  if (dealing.order == Dealing::Order::runs) {
    std::vector<ClassRuns> runs;
    for (std::size_t k = 0; k < total.size(); ++k)
      runs.emplace_back(total[k], count, starts[k] % count).advance(earlier[k]);
    for (std::size_t i = 0; i < rows; ++i) {
      ClassRuns& own = runs[static_cast<std::size_t>(classes[i])];
      if (weight_of(weights, i) > 0) own.advance(1);
      folds.indices[i] = own.fold();
    }
    return folds;
  }
  std::vector<std::size_t> dealt = earlier;
  for (std::size_t i = 0; i < rows; ++i) {
    if (weight_of(weights, i) == 0) continue;
    const auto k = static_cast<std::size_t>(classes[i]);
    std::size_t position = dealt[k]++;
    if (position >= total[k]) refuse_changed_rows();
    if (dealing.order == Dealing::Order::shuffled)
      position = shuffled_position(position, total[k], random_bits(dealing.seed, starts[k]));
    folds.indices[i] = static_cast<std::int32_t>((starts[k] + position) % count);
  }
  return folds;
}

std::vector<GroupShare> count_group_rows(RowIndices groups, RowIndices classes, std::size_t rows,
                                         const std::optional<Table>& weights) {
  check_rows(groups, rows, weights);
  check_rows(classes, rows, std::nullopt);
  std::unordered_map<std::uint64_t, std::size_t> counts;
  for (std::size_t i = 0; i < rows; ++i) {
    if (weight_of(weights, i) == 0) continue;
    ++counts[(static_cast<std::uint64_t>(groups.indices[i]) << 32U) |
             static_cast<std::uint64_t>(classes.indices[i])];
  }
  std::vector<std::pair<std::uint64_t, std::size_t>> sorted(counts.begin(), counts.end());
  std::sort(sorted.begin(), sorted.end());
  std::vector<GroupShare> shares;
  shares.reserve(sorted.size());
  for (const auto& [key, count] : sorted)
    shares.push_back(
        {static_cast<std::size_t>(key >> 32U), static_cast<std::size_t>(key & 0xFFFFFFFFU), count});
  return shares;
}

Folds group_folds(RowIndices groups, RowIndices classes, std::size_t rows,
                  std::optional<std::size_t> count, const std::optional<Table>& weights,
                  std::optional<std::uint64_t> seed) {
  const Folds of_groups = folds_of_groups(
      count_rows(groups, rows, weights), count,
      count ? count_group_rows(groups, classes, rows, weights) : std::vector<GroupShare>(), seed);
  Folds folds{std::vector<std::int32_t>(rows), of_groups.count};
  for (std::size_t i = 0; i < rows; ++i)
    folds.indices[i] = of_groups.indices[static_cast<std::size_t>(groups.indices[i])];
  return folds;
}

Folds folds_of_groups(const std::vector<std::size_t>& group_rows, std::optional<std::size_t> count,
                      const std::vector<GroupShare>& shares, std::optional<std::uint64_t> seed) {
  const std::size_t groups = count_positive(group_rows);
  const auto largest = std::max_element(group_rows.begin(), group_rows.end()) - group_rows.begin();
  require(groups >= 2, Cause::folds,
          "every row that has weight is in the {}, which leaves none to train on; give at least "
          "two groups",
          group_named(static_cast<std::size_t>(largest)));
  if (!count) return renumbered_folds(group_rows);
  check_count_of_folds(*count, groups, "groups");
  return stratified_groups(group_rows, *count, shares, seed);
}

// An empty fold gets the number of the last non-empty fold before it, or 0 if there is none.
Folds renumbered_folds(const std::vector<std::size_t>& fold_rows) {
  require(count_positive(fold_rows) >= 2, Cause::folds,
          "cv puts every row that has weight in one fold, which leaves none to train on; give at "
          "least two folds");
  Folds folds;
  for (const std::size_t rows : fold_rows) {
    folds.count += rows > 0 ? 1 : 0;
    folds.indices.push_back(static_cast<std::int32_t>(std::max<std::size_t>(folds.count, 1) - 1));
  }
  return folds;
}

void check_groups(RowIndices groups, const std::int32_t* folds, std::size_t rows,
                  const std::optional<Table>& weights) {
  check_rows(groups, rows, weights);
  std::vector<std::int32_t> last_folds(groups.count);
  for (std::size_t i = 0; i < rows; ++i) {
    if (weight_of(weights, i) > 0)
      last_folds[static_cast<std::size_t>(groups.indices[i])] = folds[i];
  }
  for (std::size_t i = 0; i < rows; ++i) {
    const auto group = static_cast<std::size_t>(groups.indices[i]);
    if (folds[i] == last_folds[group] || weight_of(weights, i) == 0) continue;
    fail(Cause::folds,
         "cv puts the {} in folds {} ({}) and {}; keep each group in one fold, as a number for cv "
         "or GroupKFold does",
         group_named(group), folds[i], row_named(i), last_folds[group]);
  }
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
