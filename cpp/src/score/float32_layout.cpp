#include "score/float32_layout.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

#include "score/decision_rule.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// One feature's coefficients in one panel.
using Column = Eigen::Array<double, panel, 1>;
using NarrowColumn = Eigen::Array<float, panel, 1>;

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
  constexpr std::size_t cached_floats = 7168;  // each row reads all coefficients, centres and units
  return is_linear(map) && map.outputs <= most_outputs_along_rows &&
         map.features >= 40 + (4 * map.outputs) &&
         (map.outputs + 4) * map.features <= cached_floats;
}

bool can_screen(const Map& map, const Rule& rule) {
  const auto shares_centre = [&](const Affine& f) { return f.centre == map.functions[0].centre; };
  return (is_linear(map) || map.shape == Shape::triangular) && is_ranking(rule) &&
         map.features <= most_screen_features &&
         std::all_of(map.functions, map.functions + function_count(map), shares_centre);
}

}  // namespace

bool Float32Layout::is_worth_keeping(const Map& map) {
  constexpr std::size_t least_products_per_feature = 32;
  return (is_linear(map) ? map.outputs : map.outputs * map.features / 2) >=
         least_products_per_feature;
}

bool Float32Layout::is_worth_making(const Map& map, const Table& rows) {
  constexpr std::size_t least_rows = 2048;  // making one costs as much as scoring some dozens
  if (rows.rows < least_rows) return false;
  if (!is_linear(map))
    return kernels().tile_rows == most_tile_rows;  // narrower vectors gain nothing
  return rows.column_stride == value_bytes(rows) && (map.outputs >= panel || goes_along_rows(map));
}

Float32Layout::Float32Layout(const Map& map, const Rule& rule) {
  if (!can_screen(map, rule)) return;
  find_units(map);
  matrices_.resize(function_count(map) * panel_start(map, padded_entries(map)));
  offsets_.resize(function_count(map) * padded_entries(map));
  for (std::size_t f = 0; f < function_count(map); ++f) narrow_function(map, f);
  // A temperature changes no ranking, and the bound on the rounding is for scores without one.
  const double temperature = (is_linear(map) ? 1 : -0.5) / rule.scale;
  for (const double handicap : handicaps(rule))
    handicaps_.push_back(static_cast<float>(handicap * temperature));

  screen_.map = {map.shape, map.features, map.outputs, functions_.data(), nullptr};
  screen_.units = units_.data();
  if (goes_along_rows(map)) list_by_output(map);
  screen_.scale = static_cast<float>(-rule.scale * temperature);
  screen_.handicaps = handicaps_.data();
  // A sum of n rounded terms errs by at most n units of rounding times the sum of their magnitudes.
  // Eight more cover the narrowing and the handicap, and one percent the rounding of the bound.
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

/// A feature's unit is its largest coefficient, so that none exceeds 1 afterwards.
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

// The gain bounds the length of |M| |r| over that of r. For one row of M, that is the row's length.
// For all, it is at most the root of the largest row sum times the largest column sum (Schur).
void Float32Layout::narrow_function(const Map& map, std::size_t f) {
  const Affine& function = map.functions[f];
  const std::size_t entries = padded_entries(map);
  float* matrix = &matrices_[f * panel_start(map, entries)];
  float* offset = &offsets_[f * entries];
  functions_.push_back({function.centre, matrix, offset});

  std::vector<float> column_sums(map.features);
  float longest_row = 0;
  float largest_row_sum = 0;
  for (std::size_t o = 0; o < entries; o += panel) {
    NarrowColumn row_sums = NarrowColumn::Zero();
    NarrowColumn row_squares = NarrowColumn::Zero();
    for (std::size_t j = 0; j < panel_features(map, o); ++j) {
      if (units_[j] == 0) continue;
      const std::size_t at = panel_start(map, o) + (j * panel);
      const NarrowColumn column = (Column::Map(function.matrix + at) / units_[j]).cast<float>();
      NarrowColumn::Map(matrix + at) = column;
      column_sums[j] += column.abs().sum();
      row_sums += column.abs();
      row_squares += column.square();
    }
    longest_row = std::max(longest_row, std::sqrt(row_squares.maxCoeff()));
    largest_row_sum = std::max(largest_row_sum, row_sums.maxCoeff());
  }
  const float largest_column_sum = *std::max_element(column_sums.begin(), column_sums.end());
  screen_.gain = std::max(
      screen_.gain, is_linear(map) ? longest_row : std::sqrt(largest_row_sum * largest_column_sum));

  auto offsets = Eigen::VectorXf::Map(offset, static_cast<Eigen::Index>(entries));
  offsets = Eigen::VectorXd::Map(function.offset, offsets.size()).cast<float>();
  screen_.largest_offset = std::max(
      screen_.largest_offset, is_linear(map) ? offsets.cwiseAbs().maxCoeff() : offsets.norm());
}

}  // namespace discriminant::detail
