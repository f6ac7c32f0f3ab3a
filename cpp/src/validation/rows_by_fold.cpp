#include "validation/rows_by_fold.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <utility>

#include "statistics/moments.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Calls `visit(fold, first, count)` for each maximal run of consecutive rows in the same fold.
template <class Visit>
void for_each_fold_run(const std::int32_t* folds, std::size_t rows, const Visit& visit) {
  for (std::size_t first = 0, end = 0; first < rows; first = end) {
    while (end < rows && folds[end] == folds[first]) ++end;
    visit(static_cast<std::size_t>(folds[first]), first, end - first);
  }
}

/// Memory that is reused from chunk to chunk. Unlike a vector's, it is not zeroed first.
class Storage {
 public:
  char* reserve(std::size_t bytes) {
    if (bytes > capacity_) bytes_.reset(new char[bytes]);
    capacity_ = std::max(capacity_, bytes);
    return bytes_.get();
  }

 private:
  std::unique_ptr<char[]> bytes_;  // NOLINT(*-avoid-c-arrays)
  std::size_t capacity_ = 0;
};

/// Copies the listed rows into `storage`, in the table's precision. The copy is row-major if the
/// table's rows are contiguous, and column-major otherwise.
template <class Value>
Table copy_of_rows(const Table& table, const std::vector<std::size_t>& rows, Storage& storage) {
  constexpr auto bytes = static_cast<std::ptrdiff_t>(sizeof(Value));
  const std::size_t row_bytes = table.columns * sizeof(Value);
  char* out = storage.reserve(rows.size() * row_bytes);
  Table copy{out,   rows.size(),    table.columns, static_cast<std::ptrdiff_t>(row_bytes),
             bytes, table.precision};
  if (table.column_stride == bytes) {
    // The hardware prefetcher cannot predict the jumps between rows.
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
    const Table values = column(table, j);
    for (const std::size_t row : rows) {
      std::memcpy(out, slice(values, row, 1).data, sizeof(Value));
      out += sizeof(Value);
    }
  }
  copy.row_stride = bytes;
  copy.column_stride = static_cast<std::ptrdiff_t>(rows.size()) * bytes;
  return copy;
}

Table copy_of_rows(const Table& table, const std::vector<std::size_t>& rows, Storage& storage) {
  switch (value_bytes(table)) {
    case 1:
      return copy_of_rows<std::uint8_t>(table, rows, storage);
    case 2:
      return copy_of_rows<std::uint16_t>(table, rows, storage);
    case 4:
      return copy_of_rows<float>(table, rows, storage);
    default:
      return copy_of_rows<double>(table, rows, storage);
  }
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
  require(split.folds.count > 0, Cause::folds, "there are no folds; give at least two");
  check_rows(split.classes, table_.rows, weights_);
  const std::int32_t* folds = split.folds.indices;
  for_each_fold_run(folds, table_.rows, [&](std::size_t fold, std::size_t first, std::size_t) {
    require(fold < split.folds.count, Cause::folds, "the fold of {} is out of range",
            row_named(first));
    ++starts_[fold + 1];
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  runs_.resize(starts_.back());
  std::vector<std::size_t> next = starts_;
  for_each_fold_run(folds, table_.rows, [&](std::size_t fold, std::size_t first, std::size_t rows) {
    runs_[next[fold]++] = {first, rows};
  });
}

void RowsByFold::visit_chunks(std::size_t begin, std::size_t end, double min_bytes,
                              const Execution& execution,
                              const std::function<void(const RowChunk&)>& visit) const {
  TaskRunner runner(execution);
  const auto offer = [&](const RowChunk& chunk) {
    runner.checkpoint();
    try {
      visit(chunk);
    } catch (const NotFiniteError& error) {
      const std::size_t row = chunk.row(error.culprits().row().value_or(0));
      if (const auto j = error.culprits().column()) refuse_not_finite(table_, row, *j);
      refuse_far_row(row);
    }
  };
  const auto row_bytes = static_cast<double>(table_.columns * sizeof(double));
  const auto enough = static_cast<std::size_t>(std::max(min_bytes / row_bytes, 24.0));
  std::vector<std::size_t> indices;
  Storage storage;
  for (std::size_t s = starts_[begin]; s < starts_[end]; ++s) {
    const auto [first, count] = runs_[s];
    const bool last = s + 1 == starts_[end];
    if (2 * count >= enough || (last && indices.empty())) {
      offer({slice(table_, first, count), first, nullptr});
    } else {
      for (std::size_t row = first; row < first + count; ++row) indices.push_back(row);
    }
    if (indices.empty() || (indices.size() < enough && !last)) continue;
    offer({copy_of_rows(table_, indices, storage), 0, indices.data()});
    indices.clear();
  }
}

std::vector<double> RowsByFold::weights_without(std::size_t fold) const {
  std::vector<double> weights(table_.rows);
  for (std::size_t s = 0; s < runs_.size(); ++s) {
    if (s >= starts_[fold] && s < starts_[fold + 1]) continue;
    const auto [first, count] = runs_[s];
    for (std::size_t row = first; row < first + count; ++row)
      weights[row] = weight_of(weights_, row);
  }
  return weights;
}

Statistics RowsByFold::gather(std::size_t begin, std::size_t end, RowIndices classes,
                              Scatter scatter, const Execution& execution) const {
  // A chunk should be much larger than its statistics, so that merging them costs little.
  const double min_bytes = std::clamp(
      8 * Moments::bytes(table_.columns, classes.count, Structure::of(scatter)), 0x1p20, 0x1p26);
  std::optional<Statistics> total;
  std::vector<double> weights;
  visit_chunks(begin, end, min_bytes, execution, [&](const RowChunk& chunk) {
    const auto read = [&](std::size_t first, std::size_t count, std::int32_t* out) {
      for (std::size_t i = 0; i < count; ++i) out[i] = classes.indices[chunk.row(first + i)];
    };
    Batch batch{chunk.values, read, std::nullopt, epsilons_};
    if (weights_ && chunk.indices == nullptr) {
      batch.weights = slice(*weights_, chunk.first, chunk.values.rows);
    } else if (weights_) {
      weights.resize(chunk.values.rows);
      for (std::size_t i = 0; i < weights.size(); ++i)
        weights[i] = value_at(*weights_, chunk.row(i));
      batch.weights = row_major(weights.data(), weights.size(), 1);
    }
    Statistics gained(batch, classes.count, scatter, execution);
    if (total) return total->merge(gained, 0, execution);
    total = std::move(gained);
  });
  return total ? std::move(*total) : Statistics(table_.columns, classes.count, scatter);
}

}  // namespace discriminant::detail
