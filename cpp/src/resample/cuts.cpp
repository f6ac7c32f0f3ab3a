#include "resample/cuts.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "support/table_access.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {

RunCutter::RunCutter(const std::vector<std::size_t>& class_rows, std::size_t folds)
    : folds_(folds) {
  std::size_t earlier = 0;
  for (const std::size_t rows : class_rows) {
    classes_.push_back({rows, earlier % folds});
    earlier += rows;
  }
}

void RunCutter::start_run(Runs& runs) const {
  const auto length = [&](std::size_t fold) {
    const bool longer = (fold + folds_ - runs.first_longer) % folds_ < runs.rows % folds_;
    return (runs.rows / folds_) + (longer ? 1 : 0);
  };
  if (length(runs.next_fold) == 0) runs.next_fold = std::max(runs.next_fold, runs.first_longer);
  runs.left = length(runs.next_fold);
  require<errors::rows_changed>(runs.next_fold++ < folds_ && runs.left > 0);
}

void RunCutter::cut(const std::int32_t* classes, const std::optional<Table>& weights,
                    std::size_t count, std::int32_t* out) {
  check_classes(classes, count, classes_.size(), 0);
  for (std::size_t i = 0; i < count; ++i) {
    Runs& runs = classes_[static_cast<std::size_t>(classes[i])];
    if (weight_of(weights, i) > 0) {
      if (runs.left == 0) start_run(runs);
      --runs.left;
    }
    out[i] = static_cast<std::int32_t>(std::max<std::size_t>(runs.next_fold, 1) - 1);
  }
}

std::vector<std::int32_t> balanced_folds(const std::vector<std::size_t>& group_rows,
                                         std::size_t folds) {
  std::vector<std::size_t> order(group_rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(group_rows[b], a) < std::pair(group_rows[a], b);
  });
  using Load = std::pair<std::size_t, std::int32_t>;  // rows and fold
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (std::size_t fold = 0; fold < folds; ++fold) loads.emplace(0, fold);
  std::vector<std::int32_t> chosen(order.size());
  for (const std::size_t group : order) {
    const auto [rows, fold] = loads.top();
    loads.pop();
    loads.emplace(rows + group_rows[group], fold);
    chosen[group] = fold;
  }
  return chosen;
}

}  // namespace discriminant::detail
