#include "score/screened_choice.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "score/one_row.hpp"
#include "score/tiles.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// One thread's scratch space, and the rows in doubt that wait to fill a tile. Its methods return
/// false at a row that cannot be scored.
class alignas(64) Screener {
 public:
  Screener(const Scorer& scorer, const Screen& screen, const Table& rows, const ClassSink& sink,
           TaskRunner& runner)
      : scorer_(scorer),
        screen_(screen),
        kernels_(scorer.kernels),
        rows_(rows),
        sink_(sink),
        runner_(runner),
        tile_((rows.columns + scorer.map.outputs) * kernels_.tile_rows),
        narrow_(2 * (tile_.size() + kernels_.tile_rows)),
        waiting_cells_(padded(rows.columns) * kernels_.tile_rows) {}

  bool choose(std::size_t first, std::size_t end) {
    const std::size_t pair = 2 * kernels_.tile_rows;
    for (std::size_t count = 0; first < end; first += count, seen_ += count) {
      // Where the screen settles little, it is tried on few rows.
      const bool screens = end - first >= pair && 8 * doubts_ <= seen_;
      count = screens ? pair : std::min(kernels_.tile_rows, end - first);
      if (screens) {
        if (!screen(first, count)) return false;
      } else {
        if (!choose_exactly(rows_, first)) return false;
        sink_(first, count, chosen_.data());
      }
    }
    return true;
  }

  bool settle_waiting() {
    if (waiting_ == 0) return true;
    const Table cells =
        padded_rows(waiting_cells_.data(), waiting_, rows_.columns, padded(rows_.columns));
    if (!choose_exactly(cells, 0)) return false;
    for (std::size_t i = 0; i < waiting_; ++i) sink_(waiting_rows_[i], 1, &chosen_[i]);
    waiting_ = 0;
    return true;
  }

  [[nodiscard]] std::size_t settled() const { return screened_rows_ - doubts_; }

 private:
  bool choose_exactly(const Table& rows, std::size_t first) {
    double* values = &tile_[rows.columns * kernels_.tile_rows];
    const bool finite = kernels_.evaluate_tiles(scorer_.map, rows, first, 1, tile_.data(), values);
    kernels_.choose_tiles(scorer_.rule, 1, values, chosen_.data());  // a ranking leaves the values
    for (std::size_t i = 0; !finite && i < std::min(kernels_.tile_rows, rows.rows - first); ++i) {
      if (is_finite_row(scorer_.map, values, i, kernels_.tile_rows)) continue;
      if (!predict_with_holes(scorer_, rows, first + i, &chosen_[i], &runner_)) return false;
    }
    return true;
  }

  bool screen(std::size_t first, std::size_t count) {
    screened_rows_ += count;
    if (kernels_.screen_tiles(screen_, rows_, first, tile_.data(), narrow_.data(),
                              screened_.data())) {
      sink_(first, count, screened_.data());
      return true;
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t begin = i;
      while (i < count && screened_[i] >= 0) ++i;
      sink_(first + begin, i - begin, &screened_[begin]);
      if (i < count && !defer(first + i)) return false;
    }
    return true;
  }

  bool defer(std::size_t row) {
    const std::size_t stride = padded(rows_.columns);
    Lookahead nothing;
    kernels_.copy_rows(slice(rows_, row, 1), &waiting_cells_[waiting_ * stride], stride, nothing);
    waiting_rows_[waiting_++] = row;
    ++doubts_;
    return waiting_ < kernels_.tile_rows || settle_waiting();
  }

  const Scorer& scorer_;
  const Screen& screen_;
  const Kernels& kernels_;
  const Table& rows_;
  const ClassSink& sink_;
  TaskRunner& runner_;
  Buffer tile_;
  Float32Buffer narrow_;
  Buffer waiting_cells_;
  std::array<std::size_t, most_tile_rows> waiting_rows_{};
  std::array<std::int32_t, most_tile_rows> chosen_{};
  std::array<std::int32_t, 2 * most_tile_rows> screened_{};
  std::size_t waiting_ = 0;
  std::size_t seen_ = 0;
  std::size_t screened_rows_ = 0;
  std::size_t doubts_ = 0;
};

}  // namespace

std::optional<std::size_t> choose_by_screening(const Scorer& scorer, const Table& rows,
                                               const Execution& execution, const ClassSink& sink) {
  const std::size_t pair = 2 * scorer.kernels.tile_rows;
  if (rows.rows < 2 * pair || rows.columns != scorer.map.features) return std::nullopt;

  const Screen* screen = scorer.screen.for_tiles();
  Float32Layout narrowed;
  if (screen == nullptr && Float32Layout::is_worth_making(scorer.map, rows)) {
    narrowed = Float32Layout(scorer.map, scorer.rule);
    screen = narrowed.for_tiles();
  }
  if (screen == nullptr) return std::nullopt;
  const std::size_t rows_each = task_rows(scorer.map, pair);
  TaskRunner runner(execution);
  std::vector<std::optional<Screener>> screeners(runner.workers_for(rows.rows / rows_each));
  std::atomic<bool> refused{false};
  runner.run((rows.rows + rows_each - 1) / rows_each, screeners.size(),
             [&](std::size_t worker, std::size_t task) {
               if (refused) return;
               auto& own = screeners[worker];
               if (!own) own.emplace(scorer, *screen, rows, sink, runner);
               if (!own->choose(task * rows_each, std::min(rows.rows, (task + 1) * rows_each))) {
                 refused = true;
               }
             });
  if (refused) return std::nullopt;
  runner.run(screeners.size(), screeners.size(), [&](std::size_t /*worker*/, std::size_t task) {
    auto& screener = screeners[task];
    if (screener && !screener->settle_waiting()) refused = true;
  });
  if (refused) return std::nullopt;
  std::size_t settled = 0;
  for (const auto& screener : screeners) settled += screener ? screener->settled() : 0;
  return settled;
}

}  // namespace discriminant::detail
