#include "discriminant/folds.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "support/message.hpp"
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
    require(
        next_fold_++ < folds_ && left_ > 0, Cause::shape,
        "the rows differ from those of the first pass; do not change the data during a validation");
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

Folds balanced_folds(const std::vector<std::size_t>& group_rows, std::size_t count) {
  std::vector<std::size_t> order(group_rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(group_rows[b], a) < std::pair(group_rows[a], b);
  });
  using Load = std::pair<std::size_t, std::int32_t>;  // rows and fold
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (std::size_t fold = 0; fold < count; ++fold) loads.emplace(0, fold);
  Folds folds{std::vector<std::int32_t>(order.size()), count};
  for (const std::size_t group : order) {
    const auto [rows, fold] = loads.top();
    loads.pop();
    loads.emplace(rows + group_rows[group], fold);
    folds.indices[group] = fold;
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

Folds stratified_folds(RowIndices classes, std::size_t rows, std::size_t count,
                       const std::optional<Table>& weights) {
  return stratified_folds(classes.indices, rows, count, weights, count_rows(classes, rows, weights),
                          std::vector<std::size_t>(classes.count));
}

Folds stratified_folds(const std::int32_t* classes, std::size_t rows, std::size_t count,
                       const std::optional<Table>& weights,
                       const std::vector<std::size_t>& class_rows,
                       const std::vector<std::size_t>& earlier_rows) {
  check_fold_count(count, std::accumulate(class_rows.begin(), class_rows.end(), std::size_t{0}));
  check_rows({classes, class_rows.size()}, rows, weights);
  std::vector<ClassRuns> runs;
  for (std::size_t k = 0, before = 0; k < class_rows.size(); before += class_rows[k++])
    runs.emplace_back(class_rows[k], count, before % count).advance(earlier_rows.at(k));
  Folds folds{std::vector<std::int32_t>(rows), count};
  for (std::size_t i = 0; i < rows; ++i) {
    ClassRuns& own = runs[static_cast<std::size_t>(classes[i])];
    if (weight_of(weights, i) > 0) own.advance(1);
    folds.indices[i] = own.fold();
  }
  return folds;
}

Folds group_folds(RowIndices groups, std::size_t rows, std::optional<std::size_t> count,
                  const std::optional<Table>& weights) {
  const Folds of_groups = folds_of_groups(count_rows(groups, rows, weights), count);
  Folds folds{std::vector<std::int32_t>(rows), of_groups.count};
  for (std::size_t i = 0; i < rows; ++i)
    folds.indices[i] = of_groups.indices[static_cast<std::size_t>(groups.indices[i])];
  return folds;
}

Folds folds_of_groups(const std::vector<std::size_t>& group_rows,
                      std::optional<std::size_t> count) {
  const std::size_t groups = count_positive(group_rows);
  const auto largest = std::max_element(group_rows.begin(), group_rows.end()) - group_rows.begin();
  require(groups >= 2, Cause::folds,
          "every row that has weight is in the {}, which leaves none to train on; give at least "
          "two groups",
          group_named(static_cast<std::size_t>(largest)));
  if (!count) return renumbered_folds(group_rows);
  check_count_of_folds(*count, groups, "groups");
  return balanced_folds(group_rows, *count);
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
