#include "validation/rows_by_fold.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "statistics/moments.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Calls `visit(fold, first, count)` for each longest stretch of rows that share a fold.
template <class Visit>
void for_each_fold_stretch(const std::int32_t* folds, std::size_t rows, const Visit& visit) {
  for (std::size_t first = 0, end = 0; first < rows; first = end) {
    while (end < rows && folds[end] == folds[first]) ++end;
    visit(static_cast<std::size_t>(folds[first]), first, end - first);
  }
}

/// Copies rows, in their precision and in the order in which the table holds its cells.
template <class Cell>
Table picked(const Table& table, const std::vector<std::size_t>& rows, std::vector<char>& storage) {
  constexpr auto bytes = static_cast<std::ptrdiff_t>(sizeof(Cell));
  const std::size_t row_bytes = table.columns * sizeof(Cell);
  storage.resize(rows.size() * row_bytes);
  char* out = storage.data();
  Table copy{out,   rows.size(),    table.columns, static_cast<std::ptrdiff_t>(row_bytes),
             bytes, table.precision};
  if (table.column_stride == bytes) {
    // The processor cannot foresee a jump to another row.
    constexpr std::size_t rows_ahead = 16;
    const std::size_t fetched = std::min<std::size_t>(row_bytes, 512);
    for (std::size_t i = 0; i < rows.size(); ++i, out += row_bytes) {
      const void* later = slice(table, rows[std::min(i + rows_ahead, rows.size() - 1)], 1).data;
      for (std::size_t at = 0; at < fetched + 63; at += 64)
        __builtin_prefetch(static_cast<const char*>(later) + std::min(at, fetched - 1));
      std::memcpy(out, slice(table, rows[i], 1).data, row_bytes);
    }
    return copy;
  }
  for (std::size_t j = 0; j < table.columns; ++j) {
    const Table cells = column(table, j);
    for (const std::size_t row : rows) {
      std::memcpy(out, slice(cells, row, 1).data, sizeof(Cell));
      out += sizeof(Cell);
    }
  }
  copy.row_stride = bytes;
  copy.column_stride = static_cast<std::ptrdiff_t>(rows.size()) * bytes;
  return copy;
}

Table picked(const Table& table, const std::vector<std::size_t>& rows, std::vector<char>& storage) {
  return table.precision == Precision::float32 ? picked<float>(table, rows, storage)
                                               : picked<double>(table, rows, storage);
}

}  // namespace

void check_rows(RowIndices indices, std::size_t rows, const std::optional<Table>& weights) {
  check_classes(indices.indices, rows, indices.count, 0);
  const Execution execution;
  TaskRunner runner(execution);
  if (weights) check_weights(*weights, rows, runner);
}

RowsByFold::RowsByFold(const FoldSplit& split)
    : table_(split.rows),
      weights_(split.weights),
      epsilons_(split.epsilons),
      starts_(split.folds.count + 1) {
  check_rows(split.classes, table_.rows, weights_);
  const std::int32_t* folds = split.folds.indices;
  for_each_fold_stretch(folds, table_.rows, [&](std::size_t fold, std::size_t first, std::size_t) {
    require(fold < split.folds.count, Cause::folds, "the fold of {} is out of range",
            row_named(first));
    ++starts_[fold + 1];
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  stretches_.resize(starts_.back());
  std::vector<std::size_t> next = starts_;
  for_each_fold_stretch(folds, table_.rows,
                        [&](std::size_t fold, std::size_t first, std::size_t rows) {
                          stretches_[next[fold]++] = {first, rows};
                        });
}

void RowsByFold::for_each_piece(std::size_t begin, std::size_t end, double least_bytes,
                                const Execution& execution,
                                const std::function<void(const Piece&)>& visit) const {
  TaskRunner runner(execution);
  const auto offer = [&](const Piece& piece) {
    runner.checkpoint();
    try {
      visit(piece);
    } catch (const NotFiniteError& error) {
      const std::size_t row = piece.row(error.culprits().row().value_or(0));
      if (const auto j = error.culprits().column()) refuse_cell(table_, row, *j);
      refuse_far_row(row);
    }
  };
  const auto row_bytes = static_cast<double>(table_.columns * sizeof(double));
  const auto enough = static_cast<std::size_t>(std::max(least_bytes / row_bytes, 24.0));
  std::vector<std::size_t> picks;
  std::vector<char> storage;
  for (std::size_t s = starts_[begin]; s < starts_[end]; ++s) {
    const auto [first, count] = stretches_[s];
    const bool last = s + 1 == starts_[end];
    if (2 * count >= enough || (last && picks.empty())) {
      offer({slice(table_, first, count), first, nullptr});
    } else {
      for (std::size_t row = first; row < first + count; ++row) picks.push_back(row);
    }
    if (picks.empty() || (picks.size() < enough && !last)) continue;
    offer({picked(table_, picks, storage), 0, picks.data()});
    picks.clear();
  }
}

std::vector<double> RowsByFold::weights_without(std::size_t fold) const {
  std::vector<double> weights(table_.rows);
  for (std::size_t s = 0; s < stretches_.size(); ++s) {
    if (s >= starts_[fold] && s < starts_[fold + 1]) continue;
    const auto [first, count] = stretches_[s];
    for (std::size_t row = first; row < first + count; ++row)
      weights[row] = weight_of(weights_, row);
  }
  return weights;
}

Statistics RowsByFold::gather(std::size_t begin, std::size_t end, RowIndices classes,
                              Scatter scatter, const Execution& execution) const {
  // A piece should dwarf the statistics that are made and merged for it.
  const double least_bytes = std::clamp(
      8 * Moments::bytes(table_.columns, classes.count, Structure::of(scatter)), 0x1p20, 0x1p26);
  std::optional<Statistics> total;
  std::vector<double> weights;
  for_each_piece(begin, end, least_bytes, execution, [&](const Piece& piece) {
    const auto read = [&](std::size_t first, std::size_t count, std::int32_t* out) {
      for (std::size_t i = 0; i < count; ++i) out[i] = classes.indices[piece.row(first + i)];
    };
    Batch batch{piece.cells, read, std::nullopt, epsilons_};
    if (weights_ && piece.picks == nullptr) {
      batch.weights = slice(*weights_, piece.first, piece.cells.rows);
    } else if (weights_) {
      weights.resize(piece.cells.rows);
      for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = cell(*weights_, piece.row(i));
      batch.weights = row_major(weights.data(), weights.size(), 1);
    }
    Statistics gained(batch, classes.count, scatter, execution);
    if (total) return total->merge(gained, 0, execution);
    total = std::move(gained);
  });
  return total ? std::move(*total) : Statistics(table_.columns, classes.count, scatter);
}

}  // namespace discriminant::detail
