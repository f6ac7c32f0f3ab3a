#include "validation/shuffler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "gaussian/matrices.hpp"
#include "support/distributions.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

std::size_t random_below(std::size_t bound, std::uint64_t& counter) {
  const double uniform =
      static_cast<double>(static_cast<std::int64_t>(next_random(counter) >> 12U)) * 0x1p-52;
  return static_cast<std::size_t>(static_cast<std::int64_t>(uniform * static_cast<double>(bound)));
}

bool has_these_folds(const FoldSplit& split, const Folds& folds) {
  return std::equal(folds.indices.begin(), folds.indices.end(), split.folds.indices);
}

/// Whether some column's residuals from its class means, and then from those of any groups, differ
/// between the parts, by an analysis of variance on `between_df` degrees of freedom, at `level`
/// over all the columns.
bool drifts(const FoldSplit& split, RowIndices parts, double between_df, double level,
            const Execution& execution, std::optional<RowIndices> groups = std::nullopt) {
  const Table& rows = split.rows;
  TaskRunner runner(execution);
  VectorXd residuals(index(rows.rows));
  // Subtracts the mean of each set of rows, and returns the sum of squares that this removes.
  const auto centre = [&](RowIndices sets) {
    VectorXd means = VectorXd::Zero(index(sets.count));
    VectorXd counts = means;
    for (Index i = 0; i < residuals.size(); ++i) {
      const Index k = sets.indices[i];
      if (!std::isnan(residuals[i])) means[k] += (residuals[i] - means[k]) / ++counts[k];
    }
    for (Index i = 0; i < residuals.size(); ++i) residuals[i] -= means[sets.indices[i]];
    return counts.dot(means.cwiseAbs2());
  };
  for (std::size_t j = 0; j < rows.columns; ++j) {
    runner.checkpoint();
    for (std::size_t i = 0; i < rows.rows; ++i) residuals[index(i)] = value_at(rows, i, j);
    centre(split.classes);
    if (groups) centre(*groups);
    const double between = centre(parts);
    if (!(between > 0)) continue;
    const auto is_observed = !residuals.array().isNaN();
    const double within = is_observed.select(residuals, 0).squaredNorm();
    const double within_df = static_cast<double>(is_observed.count()) -
                             static_cast<double>(split.classes.count) - between_df;
    if (within_df < 1 || !(within > 0)) return true;
    const double f = (between / between_df) / (within / within_df);
    if (f_tail(f, between_df, within_df) * static_cast<double>(rows.columns) < level) return true;
  }
  return false;
}

/// The rows in the order of a column by which every class is sorted. Empty if there is none.
std::vector<std::size_t> sorted_rows(const FoldSplit& split) {
  SortCheck check(split.rows.columns);
  check.update(split.rows, split.classes);
  const std::optional<std::size_t> column = check.sorted_column();
  if (!column) return {};
  const auto key = [&](std::size_t i) {
    const double value = value_at(split.rows, i, *column);
    return std::pair(std::isnan(value) ? HUGE_VAL : value, i);
  };
  std::vector<std::size_t> rows(split.rows.rows);
  std::iota(rows.begin(), rows.end(), 0);
  std::sort(rows.begin(), rows.end(),
            [&](std::size_t a, std::size_t b) { return key(a) < key(b); });
  return rows;
}

/// Numbers the runs of equal labels, if they are trials of a block design: the classes recur in far
/// fewer runs than chance would give, and the runs of a class differ. Empty otherwise, and if the
/// runs merely come from sorting by a column. A run ends with its group.
Folds label_runs(const FoldSplit& split, std::optional<RowIndices> groups,
                 const Execution& execution) {
  const std::size_t rows = split.rows.rows;
  const std::int32_t* labels = split.classes.indices;
  Folds runs;
  runs.indices.resize(rows);
  for (std::size_t i = 1; i < rows; ++i) {
    const bool goes_on =
        labels[i] == labels[i - 1] && (!groups || groups->indices[i] == groups->indices[i - 1]);
    runs.indices[i] = runs.indices[i - 1] + (goes_on ? 0 : 1);
  }
  runs.count = size(runs.indices.back()) + 1;
  double expected_changes = 0;
  auto between_df = static_cast<double>(runs.count);
  for (const std::size_t count : count_rows(split.classes, rows)) {
    expected_changes += static_cast<double>(count * (rows - count)) / static_cast<double>(rows);
    between_df -= count > 0 ? 1 : 0;
  }
  if (groups) {
    const std::vector<std::size_t> sizes = count_rows(*groups, rows);
    between_df -=
        static_cast<double>(index(sizes.size()) - std::count(sizes.begin(), sizes.end(), 0U) - 1);
  }
  const bool are_trials =
      between_df > 0 && 2 * static_cast<double>(runs.count) < expected_changes &&
      drifts(split, runs.view(), between_df, 0.05, execution, groups) && sorted_rows(split).empty();
  return are_trials ? runs : Folds();
}

}  // namespace

Shuffler::Shuffler(const FoldSplit& split, std::optional<RowIndices> groups, std::uint64_t seed,
                   const Execution& execution)
    : split_(split), groups_(groups), seed_(seed) {
  const std::size_t rows = split.rows.rows;
  if (!groups) plan_cuts(execution);
  const std::int32_t* classes = split.classes.indices;
  std::vector<std::int32_t> blocks;
  std::vector<std::size_t> unit_rows;
  if (groups) {
    labels_.resize(groups->count);
    blocks.resize(groups->count);
    unit_rows.resize(groups->count);
    swaps_groups_ = true;
    for (std::size_t i = 0; i < rows; ++i) {
      const std::size_t group = size(groups->indices[i]);
      swaps_groups_ = swaps_groups_ && (unit_rows[group]++ == 0 || labels_[group] == classes[i]);
      labels_[group] = classes[i];
      blocks[group] = split.folds.indices[i];
    }
  }
  if (groups && !swaps_groups_) runs_ = label_runs(split, groups, execution);
  if (swaps_runs()) {
    labels_.resize(runs_.count);
    blocks.resize(runs_.count);
    unit_rows.assign(runs_.count, 0);
    for (std::size_t i = 0; i < rows; ++i) {
      labels_[size(runs_.indices[i])] = classes[i];
      ++unit_rows[size(runs_.indices[i])];
      if (groups) blocks[size(runs_.indices[i])] = groups->indices[i];
    }
  } else if (groups && swaps_groups_) {
    // Groups move between all folds if those do not depend on the labels, or can be cut again.
    const std::size_t count =
        unit_rows.size() - size(std::count(unit_rows.begin(), unit_rows.end(), 0U));
    cuts_again_ =
        split.folds.count < count &&
        has_these_folds(split, group_folds(*groups, split.classes, rows, split.folds.count));
    if (cuts_again_ || split.folds.count >= count) std::fill(blocks.begin(), blocks.end(), 0);
  } else {
    labels_.assign(classes, classes + rows);
    unit_rows.assign(rows, 1);
    const std::int32_t* own = groups.value_or(split.folds).indices;
    blocks.assign(own, own + rows);
    // With a fold for each row, no fold depends on the labels.
    if (cuts_again_ || (!groups && split.folds.count >= rows))
      std::fill(blocks.begin(), blocks.end(), 0);
  }
  find_blocks(blocks, unit_rows);
}

// Stratified folds follow the order of each class's rows. Labels that are shuffled within the folds
// lack this order, which helps the true labels if the signal drifts or the table is sorted.
// Otherwise it makes no difference, and fixed folds are faster. Folds that are contiguous blocks of
// several rows do not depend on the labels at all.
void Shuffler::plan_cuts(const Execution& execution) {
  const std::size_t rows = split_.rows.rows;
  const RowIndices folds = split_.folds;
  if (folds.count > rows) return;
  runs_ = label_runs(split_, std::nullopt, execution);
  if (folds.count < rows && std::is_sorted(folds.indices, folds.indices + rows)) return;
  const auto is_dealt = [&](Dealing::Order order) {
    dealing_ = {order};
    return has_these_folds(split_,
                           stratified_folds(split_.classes, rows, folds.count, {}, dealing_));
  };
  if (!is_dealt(Dealing::Order::runs) && !is_dealt(Dealing::Order::in_turn)) return;
  cut_order_ = sorted_rows(split_);
  const auto folds_differ = [&] {
    return dealing_.order == Dealing::Order::runs &&
           drifts(split_, folds, static_cast<double>(folds.count - 1), 1e-3, execution);
  };
  if (cut_order_.empty() && (swaps_runs() || folds_differ())) {
    cut_order_.resize(rows);
    std::iota(cut_order_.begin(), cut_order_.end(), 0);
  }
  cuts_again_ = !cut_order_.empty();
}

std::vector<std::int32_t> Shuffler::folds_for(const std::vector<std::int32_t>& labels) const {
  const std::size_t rows = labels.size();
  const std::size_t classes = split_.classes.count;
  const std::size_t count = split_.folds.count;
  if (groups_) return group_folds(*groups_, {labels.data(), classes}, rows, count).indices;
  std::vector<std::int32_t> ordered(rows);
  for (std::size_t i = 0; i < rows; ++i) ordered[i] = labels[cut_order_[i]];
  const Folds cut = stratified_folds({ordered.data(), classes}, rows, count, {}, dealing_);
  std::vector<std::int32_t> folds(rows);
  for (std::size_t i = 0; i < rows; ++i) folds[cut_order_[i]] = cut.indices[i];
  return folds;
}

void Shuffler::find_blocks(const std::vector<std::int32_t>& blocks,
                           const std::vector<std::size_t>& unit_rows) {
  std::vector<std::size_t> sorted;
  for (std::size_t unit = 0; unit < blocks.size(); ++unit) {
    if (unit_rows[unit] > 0) sorted.push_back(unit);
  }
  std::sort(sorted.begin(), sorted.end(), [&](std::size_t a, std::size_t b) {
    return std::pair(blocks[a], a) < std::pair(blocks[b], b);
  });
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(),
                                  [&](std::size_t i) { return blocks[i] != blocks[*first]; });
    if (std::any_of(first, end, [&](std::size_t i) { return labels_[i] != labels_[*first]; })) {
      order_.insert(order_.end(), first, end);
      ends_.push_back(order_.size());
    }
    first = end;
  }
  for (const std::size_t unit : order_) movable_rows_ += unit_rows[unit];
}

// A Fisher-Yates shuffle of each block.
void Shuffler::shuffle(std::uint64_t number, Draw& draw) const {
  std::vector<std::int32_t>& labels = draw.labels = labels_;
  std::uint64_t counter = seed_ + number;
  counter = next_random(counter);
  std::size_t first = 0;
  for (const std::size_t end : ends_) {
    for (std::size_t i = first + 1; i < end; ++i) {
      std::swap(labels[order_[i]], labels[order_[first + random_below(i - first + 1, counter)]]);
    }
    first = end;
  }
  const std::size_t rows = split_.rows.rows;
  if (swaps_runs() || (groups_ && swaps_groups_)) {
    const std::int32_t* units = groups_ && swaps_groups_ ? groups_->indices : runs_.indices.data();
    const std::vector<std::int32_t> of_units =
        std::exchange(labels, std::vector<std::int32_t>(rows));
    for (std::size_t i = 0; i < rows; ++i) labels[i] = of_units[size(units[i])];
  }
  if (cuts_again_) draw.folds = folds_for(labels);
}

}  // namespace discriminant::detail
