#include "score/screen.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "score/decision_rule.hpp"
#include "score/one_row.hpp"
#include "score/scorer.hpp"
#include "score/tiles.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// One feature's coefficients in one panel.
using Column = Eigen::Array<double, panel, 1>;
using FloatColumn = Eigen::Array<float, panel, 1>;

bool is_linear(const Map& map) { return map.shape == Shape::linear; }
std::size_t function_count(const Map& map) { return is_linear(map) ? 1 : map.outputs; }
std::size_t padded_entries(const Map& map) {
  return padded(is_linear(map) ? map.outputs : map.features);
}
std::size_t panel_start(const Map& map, std::size_t entry) {
  return is_linear(map) ? entry * map.features : triangular_size(entry / panel);
}
std::size_t panel_features(const Map& map, std::size_t entry) {
  return is_linear(map) ? map.features : std::min(entry + panel, map.features);
}

bool goes_along_rows(const Map& map) {
  // The L1 cache must hold all coefficients, centres and units, which each row reads.
  constexpr std::size_t cached_floats = 7168;
  return is_linear(map) && map.outputs <= max_outputs_along_rows &&
         map.features >= 40 + (4 * map.outputs) &&
         (map.outputs + 4) * map.features <= cached_floats;
}

bool can_screen(const Map& map, const Rule& rule) {
  const auto shares_centre = [&](const Affine& f) { return f.centre == map.functions[0].centre; };
  return (is_linear(map) || map.shape == Shape::triangular) && is_ranking(rule) &&
         map.features <= max_screen_features &&
         std::all_of(map.functions, map.functions + function_count(map), shares_centre);
}

}  // namespace

bool Float32Layout::is_worth_keeping(const Map& map) {
  constexpr std::size_t min_products_per_feature = 32;
  return (is_linear(map) ? map.outputs : map.outputs * map.features / 2) >=
         min_products_per_feature;
}

bool Float32Layout::is_worth_making(const Map& map, const Table& rows) {
  // Building a screen costs as much as scoring some dozens of rows.
  constexpr std::size_t min_rows = 2048;
  if (rows.rows < min_rows) return false;
  if (!is_linear(map)) return kernels().tile_rows == max_tile_rows;  // only AVX-512 gains
  return rows.column_stride == value_bytes(rows) && (map.outputs >= panel || goes_along_rows(map));
}

Float32Layout::Float32Layout(const Map& map, const Rule& rule) {
  if (!can_screen(map, rule)) return;
  find_units(map);
  matrices_.resize(function_count(map) * panel_start(map, padded_entries(map)));
  offsets_.resize(function_count(map) * padded_entries(map));
  for (std::size_t f = 0; f < function_count(map); ++f) convert_function(map, f);
  // The error bound assumes values without the temperature. Multiplying every score by it undoes
  // it, and keeps the ranking.
  const double temperature = (is_linear(map) ? 1 : -0.5) / rule.scale;
  for (const double class_offset : class_offsets(rule))
    class_offsets_.push_back(static_cast<float>(class_offset * temperature));

  screen_.map = {map.shape, map.features, map.outputs, functions_.data(), nullptr};
  screen_.units = units_.data();
  if (goes_along_rows(map)) list_by_output(map);
  screen_.scale = static_cast<float>(-rule.scale * temperature);
  screen_.class_offsets = class_offsets_.data();
  // The error of a sum of n rounded terms is at most n unit roundoffs times the sum of their
  // magnitudes. Eight more cover the conversion to float and the class offset, and one percent
  // covers the rounding of the bound itself.
  constexpr float unit = std::numeric_limits<float>::epsilon() / 2;
  screen_.rounding = 1.01F * unit * static_cast<float>(map.features + 8);
}

void Float32Layout::list_by_output(const Map& map) {
  const std::size_t stride = 2 * padded((map.features + 1) / 2);
  by_output_.resize(map.outputs * stride);
  for (std::size_t o = 0; o < map.outputs; ++o) {
    const float* coefficients = &matrices_[panel_start(map, o / panel * panel) + (o % panel)];
    for (std::size_t j = 0; j < map.features; ++j)
      by_output_[(o * stride) + j] = coefficients[j * panel];
  }
  screen_.by_output = by_output_.data();
  screen_.output_stride = stride;
}

/// Sets each feature's unit to its largest coefficient in magnitude, so that no scaled coefficient
/// exceeds 1.
void Float32Layout::find_units(const Map& map) {
  units_.resize(map.features);
  for (std::size_t f = 0; f < function_count(map); ++f) {
    for (std::size_t o = 0; o < padded_entries(map); o += panel) {
      const double* coefficients = map.functions[f].matrix + panel_start(map, o);
      for (std::size_t j = 0; j < panel_features(map, o); ++j) {
        units_[j] = std::max(units_[j], Column::Map(coefficients + (j * panel)).abs().maxCoeff());
      }
    }
  }
}

// Converts function f to float, and raises `matrix_norm` to a bound on the 2-norm of its matrix of
// absolute values. For a linear map that is taken row by row, and is the row's norm. For a triangle
// it is the root of the largest row sum times the largest column sum (Schur's test).
void Float32Layout::convert_function(const Map& map, std::size_t f) {
  const Affine& function = map.functions[f];
  const std::size_t entries = padded_entries(map);
  float* matrix = &matrices_[f * panel_start(map, entries)];
  float* offset = &offsets_[f * entries];
  functions_.push_back({function.centre, matrix, offset});

  std::vector<float> column_sums(map.features);
  float longest_row = 0;
  float largest_row_sum = 0;
  for (std::size_t o = 0; o < entries; o += panel) {
    FloatColumn row_sums = FloatColumn::Zero();
    FloatColumn row_squares = FloatColumn::Zero();
    for (std::size_t j = 0; j < panel_features(map, o); ++j) {
      if (units_[j] == 0) continue;
      const std::size_t at = panel_start(map, o) + (j * panel);
      const FloatColumn column = (Column::Map(function.matrix + at) / units_[j]).cast<float>();
      FloatColumn::Map(matrix + at) = column;
      column_sums[j] += column.abs().sum();
      row_sums += column.abs();
      row_squares += column.square();
    }
    longest_row = std::max(longest_row, std::sqrt(row_squares.maxCoeff()));
    largest_row_sum = std::max(largest_row_sum, row_sums.maxCoeff());
  }
  const float largest_column_sum = *std::max_element(column_sums.begin(), column_sums.end());
  screen_.matrix_norm =
      std::max(screen_.matrix_norm,
               is_linear(map) ? longest_row : std::sqrt(largest_row_sum * largest_column_sum));

  auto offsets = Eigen::VectorXf::Map(offset, static_cast<Eigen::Index>(entries));
  offsets = Eigen::VectorXd::Map(function.offset, offsets.size()).cast<float>();
  screen_.largest_offset = std::max(
      screen_.largest_offset, is_linear(map) ? offsets.cwiseAbs().maxCoeff() : offsets.norm());
}

namespace {

/// One thread's screening state: scratch space, and the undecided rows, which are collected until
/// they fill a tile for double precision. Its methods return false at a row that cannot be scored.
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
        float_tile_(2 * (tile_.size() + kernels_.tile_rows)),
        waiting_cells_(padded(rows.columns) * kernels_.tile_rows) {}

  bool choose(std::size_t first, std::size_t end) {
    const std::size_t pair = 2 * kernels_.tile_rows;
    for (std::size_t count = 0; first < end; first += count, seen_ += count) {
      // Screening pauses while more than an eighth of the rows so far were undecided.
      const bool screens = end - first >= pair && 8 * undecided_ <= seen_;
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

  [[nodiscard]] std::size_t settled() const { return screened_rows_ - undecided_; }

 private:
  bool choose_exactly(const Table& rows, std::size_t first) {
    double* values = &tile_[rows.columns * kernels_.tile_rows];
    const bool finite = kernels_.evaluate_tiles(scorer_.map, rows, first, 1, tile_.data(), values);
    // Without costs, `values` stay intact.
    kernels_.choose_tiles(scorer_.rule, 1, values, chosen_.data());
    for (std::size_t i = 0; !finite && i < std::min(kernels_.tile_rows, rows.rows - first); ++i) {
      if (is_finite_row(scorer_.map, values, i, kernels_.tile_rows)) continue;
      if (!predict_incomplete_row(scorer_, rows, first + i, &chosen_[i], &runner_)) return false;
    }
    return true;
  }

  bool screen(std::size_t first, std::size_t count) {
    screened_rows_ += count;
    if (kernels_.screen_tiles(screen_, rows_, first, tile_.data(), float_tile_.data(),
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
    ++undecided_;
    return waiting_ < kernels_.tile_rows || settle_waiting();
  }

  const Scorer& scorer_;
  const Screen& screen_;
  const Kernels& kernels_;
  const Table& rows_;
  const ClassSink& sink_;
  TaskRunner& runner_;
  Buffer tile_;
  Float32Buffer float_tile_;
  Buffer waiting_cells_;
  std::array<std::size_t, max_tile_rows> waiting_rows_{};
  std::array<std::int32_t, max_tile_rows> chosen_{};
  std::array<std::int32_t, 2 * max_tile_rows> screened_{};
  std::size_t waiting_ = 0;
  std::size_t seen_ = 0;
  std::size_t screened_rows_ = 0;
  std::size_t undecided_ = 0;
};

}  // namespace

std::optional<std::size_t> choose_by_screening(const Scorer& scorer, const Table& rows,
                                               const Execution& execution, const ClassSink& sink) {
  const std::size_t pair = 2 * scorer.kernels.tile_rows;
  if (rows.rows < 2 * pair || rows.columns != scorer.map.features) return std::nullopt;

  const Screen* screen = scorer.screen.for_tiles();
  Float32Layout converted;
  if (screen == nullptr && Float32Layout::is_worth_making(scorer.map, rows)) {
    converted = Float32Layout(scorer.map, scorer.rule);
    screen = converted.for_tiles();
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
