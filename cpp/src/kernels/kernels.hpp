#pragma once

// The border between baseline code and the per-instruction-set kernels. Only plain data crosses it.

#include <cstddef>
#include <cstdint>

#include "discriminant/table.hpp"

namespace discriminant::detail {

/// Doubles in the widest vector. Every buffer that a kernel owns is padded with zeros to a
/// multiple of this, so that one layout serves all instruction sets.
inline constexpr std::size_t panel = 8;
inline constexpr std::size_t most_tile_rows = 24;

/// Input that will be needed soon. Compute-bound kernels fetch it while they work, so that
/// arithmetic and memory traffic overlap.
struct Lookahead {
  const char* next = nullptr;
  const char* end = nullptr;
  // Further runs of bytes follow, each `stride` beyond the one before, or else at `picks`.
  std::size_t runs = 0;
  std::size_t run_bytes = 0;
  std::ptrdiff_t stride = 0;
  const std::uint32_t* picks = nullptr;  ///< the number of the current run, then of the others
  /// Bytes for each step of a loop. Asking faster than memory delivers stalls the arithmetic.
  std::ptrdiff_t pace = 64;
  /// Fetching competes with the loading of a tile, so it waits if the arithmetic is long enough.
  bool while_loading = true;
};

/// Rows of one class, and the running moments that they join.
struct Block {
  Table rows;                            ///< with adjacent cells
  const std::uint32_t* picks = nullptr;  ///< which of them
  std::size_t count = 0;
  const double* weights = nullptr;       ///< null if all are 1
  const double* root_weights = nullptr;  ///< their square roots
  const double* remainder = nullptr;     ///< null, or a low-order part that all rows share
  std::size_t heaviest = 0;              ///< the pick to subtract first
  double weight = 0;                     ///< of the block
  double earlier_weight = 0;             ///< of the class before it

  double* mean = nullptr;            ///< updated
  double* mean_remainder = nullptr;  ///< updated
  double* extent = nullptr;          ///< raised to the largest residual's magnitude
  double* residuals = nullptr;       ///< `count` rows whose Gram matrix is the gain in scatter
  std::size_t stride = 0;            ///< of those
  /// If not null, gains the diagonal of that matrix, and `residuals` is only scratch space of
  /// `most_centred_columns` for each row.
  double* squares = nullptr;
};

inline constexpr std::size_t most_centred_columns = 4 * panel;

/// out += sign * left' * right. Operands are row-major and `depth` rows high. `rows` and `columns`
/// may be rounded up to a multiple of `panel`.
struct Product {
  const double* left;
  std::size_t left_stride;
  const double* right;
  std::size_t right_stride;
  double* out;
  std::size_t out_stride;
  std::size_t rows;
  std::size_t columns;
  std::size_t depth;
  double sign;
  bool upper;  ///< entries below the diagonal are not needed and end up unspecified
};

/// The affine function `matrix * (x - centre) + offset`.
///
/// A dense matrix is stored in panels of `panel` outputs; in a panel, the coefficients of one
/// feature are adjacent. Batch kernels broadcast them and one-row kernels load them as a vector.
/// A triangular matrix's panel p stops after `panel * (p + 1)` features.
template <class Real>
struct AffineOf {
  const double* centre;
  const Real* matrix;
  const Real* offset;
};
using Affine = AffineOf<double>;

/// Entries in the first `panels` panels of a triangular matrix. Static, as the kernels require.
static constexpr std::size_t triangular_size(std::size_t panels) {
  return panel * panel * panels * (panels + 1) / 2;
}

/// Where such a matrix has its entry (i, j).
static constexpr std::size_t triangular_position(std::size_t i, std::size_t j) {
  return triangular_size(i / panel) + (j * panel) + (i % panel);
}

/// A matrix V whose row i is `roots[i]` times `rows[i]`, which is padded.
struct ScaledRows {
  const double* const* rows;
  const double* roots;
  std::size_t count;
};

/// What turns a diagonal function's squared length into one under a diagonal plus low rank.
///
/// With r = x - centre and the function's diagonal g, stack V (g g r) on some columns of r,
/// multiply by the triangle, and add the offsets that follow the function's own. The squares of the
/// entries for V are subtracted, and those for the columns added.
struct Correction {
  ScaledRows rows;
  const std::size_t* columns;
  std::size_t column_count;
  const double* triangle;
};

/// Features that are scaled at a time, before they meet V.
inline constexpr std::size_t correction_window = 256;

enum class Shape {
  linear,      ///< one dense function, whose entries are the outputs
  triangular,  ///< one function per output, which is its squared length
  shared,      ///< likewise, where all functions have the same matrix
  diagonal,    ///< likewise, with `matrix` holding only the diagonal
  low_rank,    ///< the diagonal shape, with a `Correction` for each function
};

/// A map from a row to `outputs` values.
template <class Real>
struct MapOf {  // NOLINT(*-member-init): always built whole
  Shape shape;
  std::size_t features;
  std::size_t outputs;
  const AffineOf<Real>* functions;
  const Correction* corrections;  ///< null for the other shapes
  /// A value counts as finite only if it stays so when multiplied by this.
  double headroom = 1;
};
using Map = MapOf<double>;

/// How scores become a class.
enum class Choice {
  highest,    ///< the highest score
  threshold,  ///< of two classes, the second where its lead is above the threshold
  cheapest,   ///< the least expected cost
};

/// Class k's score is `scale * value[k] + constants[k]`.
struct Rule {
  std::size_t classes;
  double scale;
  const double* constants;
  Choice choice;
  double threshold;  ///< 0 for the other choices
  /// What predicting class j costs for true class k, at j * classes + k; null for the other
  /// choices.
  const double* costs;
};

inline constexpr std::size_t most_screen_features = 1024;
inline constexpr std::size_t most_outputs_along_rows = 12;

/// A map and a rule in single precision, at twice the speed, with a bound on the rounding. It names
/// a row's class only where the bound proves that double precision would choose the same.
///
/// Class k's loss is `scale * value[k] + handicaps[k]`, and the least loss wins.
struct Screen {         // NOLINT(*-member-init): always built whole
  MapOf<float> map;     ///< linear or triangular, with one centre; takes r = (x - centre) * units
  const double* units;  ///< bring every column into the range of a float
  float scale;
  const float* handicaps;  ///< not negative
  /// A linear value, or the vector whose squared length is a value, errs by at most
  /// `rounding * (gain * |r| + largest_offset)`.
  float rounding;
  float gain;
  float largest_offset;
  /// Null, or a linear map of few outputs and many features again, with a row for each output.
  const float* by_output;
  std::size_t output_stride;
};

/// A row with holes M under linear scores, with the parts that gaussian/holes.hpp describes.
struct HoledLinear {
  const double* residuals;  ///< 0 in the holes
  std::size_t features;
  const std::uint32_t* holes;
  std::size_t count;
  const double* linear;  ///< a row of coefficients for each feature, and one of offsets
  std::size_t stride;
  std::size_t classes;
  const double* deviations;  ///< the columns' units
  const double* factor;      ///< of P_MM, or null if P is diagonal
  const double* inverse;     ///< P's columns
  std::size_t inverse_stride;
  double* scratch;  ///< with a factor, `panel` + 1 entries for each hole
};

enum class Normalized {
  posterior,
  log_posterior,
  log_total,  ///< one entry: the log of the sum of the exponentials of the scores
};

/// A tile holds `tile_rows` rows with one row in each vector lane: entry (j, i) at j * tile_rows +
/// i.
struct Kernels {
  const char* name;
  std::size_t tile_rows;

  /// Copies rows of any layout to a row-major buffer.
  void (*copy_rows)(const Table& rows, double* out, std::size_t stride, Lookahead& ahead);
  void (*centre_block)(const Block& block, Lookahead& ahead);
  void (*add_product)(const Product& product, Lookahead& ahead);
  /// The `Lookahead::pace` at which those two fetch a row of `bytes` for each row that they take.
  std::ptrdiff_t (*fitting_pace)(std::size_t bytes, std::size_t features, bool diagonal);
  /// `add_product` for only the first row of `out`.
  void (*add_product_row)(const Product& product);

  /// Adds to each of `squares` those of a column of padded rows.
  void (*add_column_squares)(const double* rows, std::size_t stride, std::size_t count,
                             std::size_t columns, double* squares);
  /// Writes columns [first, first + count) of V, each times its scale, as rows. The counts of V's
  /// rows and of the columns are rounded up to whole vectors.
  void (*transpose_rows)(const ScaledRows& v, const double* scales, std::size_t first,
                         std::size_t count, double* out, std::size_t stride);
  /// Adds the product of those columns and `count` values to `out`.
  void (*add_row_products)(const ScaledRows& v, const double* x, std::size_t first,
                           std::size_t count, double* out);

  /// Evaluates `map` on `tiles` tiles of rows, from `first` on. `scratch` is a tile of `features`
  /// entries, and for a correction of a window and its triangle's order more. `values` has one of
  /// `outputs` for each. False if a value is not finite.
  bool (*evaluate_tiles)(const Map& map, const Table& rows, std::size_t first, std::size_t tiles,
                         double* scratch, double* values);
  // These three turn tiles of values into results, and overwrite them.
  void (*choose_tiles)(const Rule& rule, std::size_t tiles, double* values, std::int32_t* classes);
  void (*decide_tile)(const Rule& rule, double* values);
  void (*normalize_tile)(const Rule& rule, Normalized form, double* values);

  /// Screens the two whole tiles of rows that start at `first`; a row in doubt gets the class -1.
  /// `scratch` is a tile of `features` entries, and `narrow` two of `features + outputs + 1`. False
  /// if any row is in doubt.
  bool (*screen_tiles)(const Screen& screen, const Table& rows, std::size_t first, double* scratch,
                       float* narrow, std::int32_t* classes);
  /// The same for one dense row and a triangular map.
  std::int32_t (*screen_row)(const Screen& screen, const void* row, Precision precision);

  /// Writes outputs [first, first + count) for one dense row. In a linear map, `first` is a
  /// multiple of `panel`. False if a value is not finite.
  bool (*evaluate_row)(const Map& map, const void* row, Precision precision, std::size_t first,
                       std::size_t count, double* values);
  /// Turns one row's values into posteriors, in place.
  void (*normalize_row)(const Rule& rule, double* values);

  /// Writes a dense row of doubles less a centre, with 0 for NaN, and lists where those were.
  /// Returns their number.
  std::size_t (*centre_holed_row)(const void* row, const double* centre, std::size_t features,
                                  double* residuals, std::uint32_t* holes);
  /// Writes the scores under the marginal of its other cells.
  void (*score_holed_row)(const HoledLinear& row, double* values);
};

extern const Kernels baseline_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

}  // namespace discriminant::detail
