#pragma once

// The interface between baseline code and the kernels, which are compiled once per instruction set.
// Only plain data crosses it.

#include <cstddef>
#include <cstdint>

#include "discriminant/table.hpp"

namespace discriminant::detail {

/// Doubles in the widest vector. Every buffer that a kernel owns is padded with zeros to a
/// multiple of this, so that one layout serves all instruction sets.
inline constexpr std::size_t panel = 8;
inline constexpr std::size_t max_tile_rows = 24;

/// The state of software prefetching: input that will be needed soon. Compute-bound kernels
/// prefetch it while they work, so that arithmetic and memory traffic overlap.
struct Lookahead {
  const char* next = nullptr;
  const char* end = nullptr;
  // After [next, end) come `runs` further ranges of `run_bytes` each. They are `stride` bytes apart
  // or, if `picks` is set, lie at those multiples of `stride`.
  std::size_t runs = 0;
  std::size_t run_bytes = 0;
  std::ptrdiff_t stride = 0;
  /// The row index of the current range, followed by those of the later ones.
  const std::uint32_t* picks = nullptr;
  /// Bytes to advance per loop iteration. Prefetching faster than memory delivers stalls the
  /// arithmetic.
  std::ptrdiff_t pace = 64;
  /// Whether to prefetch while a tile is being loaded too. That competes with the loads, so it is
  /// off if the arithmetic takes long enough to cover all prefetching.
  bool while_loading = true;
};

// The arithmetic reads float32 and float64. A table of any other type is first widened, a block at
// a time, to the narrower of the two that holds its values. These are static because each
// instruction set must have its own copy.

static constexpr bool needs_widening(const Table& table) {
  return table.precision > Precision::float64;
}
static constexpr bool widens_to_float32(const Table& table) {
  return needs_widening(table) && table.precision < Precision::int32;
}
static constexpr std::size_t cell_size(const Table& table) {
  constexpr std::uint64_t sizes = 0x8844'2211'2284;  // a digit for each type, from the right
  return static_cast<std::size_t>(sizes >> (4 * static_cast<unsigned>(table.precision))) & 0xfU;
}

/// A block of rows of one class, and the running moments that `centre_block` adds them to.
struct Block {
  Table rows;                            ///< of float32 or float64, in contiguous rows
  const std::uint32_t* picks = nullptr;  ///< the indices of the block's rows
  std::size_t count = 0;
  const double* weights = nullptr;       ///< null if all are 1
  const double* root_weights = nullptr;  ///< their square roots
  const double* remainder = nullptr;     ///< null, or a low-order part that all rows share
  std::size_t heaviest = 0;   ///< the position in `picks` of the row with the most weight
  double weight = 0;          ///< the block's total weight
  double earlier_weight = 0;  ///< the class's weight before this block

  double* mean = nullptr;            ///< the class's mean; updated
  double* mean_remainder = nullptr;  ///< its rounding error; updated
  double* max_residual = nullptr;    ///< per column; raised to the largest |residual|
  double* residuals = nullptr;       ///< output: `count` rows R, where the scatter grows by R'R
  std::size_t stride = 0;            ///< of `residuals`
  /// If not null, the diagonal of R'R is added to it, and `residuals` is only scratch space of
  /// `max_centred_columns` doubles per row.
  double* squares = nullptr;
};

inline constexpr std::size_t max_centred_columns = 4 * panel;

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

/// The number of entries in the first `panels` panels of a triangular matrix. It is static because
/// the kernels must not share inline functions with baseline code (see vector.hpp).
static constexpr std::size_t triangular_size(std::size_t panels) {
  return panel * panel * panels * (panels + 1) / 2;
}

/// The position of entry (i, j) in such a matrix.
static constexpr std::size_t triangular_position(std::size_t i, std::size_t j) {
  return triangular_size(i / panel) + (j * panel) + (i % panel);
}

/// A matrix V whose row i is the scalar `roots[i]` times the padded array `rows[i]`.
struct ScaledRows {
  const double* const* rows;
  const double* roots;
  std::size_t count;
};

/// The Woodbury correction, which turns a squared distance under a diagonal covariance into one
/// under a diagonal plus low rank (see gaussian/woodbury.hpp).
///
/// Let r = x - centre, and g be the function's diagonal. The "stack" is `triangle` times the vector
/// of V (g g r) followed by r's entries in `columns`, plus the offsets that are stored after the
/// function's own. The squares of its entries for V are subtracted from the distance, and those for
/// `columns` are added.
struct Correction {
  ScaledRows rows;
  const std::size_t* columns;
  std::size_t column_count;
  const double* triangle;
};

/// The number of features that are scaled by g g at a time, before they are multiplied by V.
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
  /// A value counts as finite only if its product with this is. It leaves room for the division by
  /// a temperature below 1.
  double headroom = 1;
};
using Map = MapOf<double>;

/// How scores become a class.
enum class Choice {
  highest,  ///< the highest score
  /// Of two classes, the second if its score exceeds the first's by more than the threshold.
  threshold,
  cheapest,  ///< the least expected cost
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

inline constexpr std::size_t max_screen_features = 1024;
inline constexpr std::size_t max_outputs_along_rows = 12;

/// A single-precision copy of a map and a rule, which is twice as fast, with a bound on its
/// rounding error. It screens rows: it returns a class only where the bound proves that double
/// precision would choose the same one, and leaves the other rows undecided.
///
/// Class k's loss is `scale * value[k] + class_offsets[k]`, and the smallest loss wins.
struct Screen {         // NOLINT(*-member-init): always built whole
  MapOf<float> map;     ///< linear or triangular, with one centre; takes r = (x - centre) * units
  const double* units;  ///< column scales that keep r within the range of a float
  float scale;
  const float* class_offsets;  ///< not negative
  /// The error in a linear value, or in the vector whose squared norm is a quadratic value, is at
  /// most `rounding * (matrix_norm * |r| + largest_offset)`.
  float rounding;
  float matrix_norm;
  float largest_offset;
  /// For a linear map with few outputs and many features, a second copy of its matrix with a
  /// contiguous row for each output. Otherwise null.
  const float* by_output;
  std::size_t output_stride;
};

/// The inputs for the linear scores of a row whose columns M are missing. P is the precision
/// matrix; see gaussian/missing_values.hpp.
struct IncompleteLinearRow {
  const double* residuals;  ///< the row minus the centre; 0 where it is missing
  std::size_t features;
  const std::uint32_t* missing_columns;
  std::size_t count;
  const double* linear;  ///< a row of coefficients for each feature, and one of offsets
  std::size_t stride;
  std::size_t classes;
  const double* deviations;  ///< P_jj^-1/2, by which the columns are scaled
  const double* factor;      ///< L D L' of P_MM, or null if P is diagonal
  const double* inverse;     ///< P's columns, each times its deviation
  std::size_t inverse_stride;
  double* scratch;  ///< if there is a factor, `panel` + 1 doubles per missing column
};

enum class Normalized {
  posterior,
  log_posterior,
  log_total,  ///< one entry: the log of the sum of the exponentials of the scores
};

/// The kernels of one instruction set. A tile holds `tile_rows` rows transposed, so that each
/// vector lane holds one row: entry j of row i is at j * tile_rows + i.
struct Kernels {
  const char* name;
  std::size_t tile_rows;

  /// Copies rows of any layout to a row-major buffer.
  void (*copy_rows)(const Table& rows, double* out, std::size_t stride, Lookahead& ahead);
  /// Converts a table that `needs_widening` into `out`, and returns the dense copy. That is
  /// column-major if the table's columns are contiguous and its rows are not.
  Table (*widen_table)(const Table& table, void* out);
  void (*add_product)(const Product& product, Lookahead& ahead);
  /// The `Lookahead::pace` at which `centre_block` and `add_product` together prefetch one row of
  /// `bytes` for each row that they process.
  std::ptrdiff_t (*fitting_pace)(std::size_t bytes, std::size_t features, bool diagonal);
  /// `add_product` for only the first row of `out`.
  void (*add_product_row)(const Product& product);

  /// Adds each column's sum of squares, over `count` padded rows, to `squares`.
  void (*add_column_squares)(const double* rows, std::size_t stride, std::size_t count,
                             std::size_t columns, double* squares);
  /// Writes the transpose of V's columns [first, first + count), each multiplied by its scale. Both
  /// dimensions are rounded up to whole vectors.
  void (*transpose_rows)(const ScaledRows& v, const double* scales, std::size_t first,
                         std::size_t count, double* out, std::size_t stride);
  /// Adds the product of V's columns [first, first + count) and the `count` values x to `out`.
  void (*add_row_products)(const ScaledRows& v, const double* x, std::size_t first,
                           std::size_t count, double* out);

  /// Evaluates `map` on `tiles` tiles of rows, from row `first` on. `scratch` is a tile of
  /// `features` entries per row, plus `correction_window` and the triangle's order for a low-rank
  /// map. `values` receives a tile of `outputs` entries for each tile of rows. False if a value is
  /// not finite.
  bool (*evaluate_tiles)(const Map& map, const Table& rows, std::size_t first, std::size_t tiles,
                         double* scratch, double* values);
  // These three turn tiles of values into predicted classes, decision function values and
  // posteriors. They may overwrite the values.
  void (*choose_tiles)(const Rule& rule, std::size_t tiles, double* values, std::int32_t* classes);
  void (*decision_function_tile)(const Rule& rule, double* values);
  void (*normalize_tile)(const Rule& rule, Normalized form, double* values);

  /// Screens the two whole tiles of rows that start at `first`; an undecided row gets the class -1.
  /// `scratch` is a tile of `features` doubles per row, and `float_scratch` is two tiles of
  /// `features + outputs + 1` floats. False if any row is undecided.
  bool (*screen_tiles)(const Screen& screen, const Table& rows, std::size_t first, double* scratch,
                       float* float_scratch, std::int32_t* classes);
  /// The same for one dense row and a triangular map.
  std::int32_t (*screen_row)(const Screen& screen, const void* row, Precision precision);

  /// Writes outputs [first, first + count) for one dense row. In a linear map, `first` is a
  /// multiple of `panel`. False if a value is not finite.
  bool (*evaluate_row)(const Map& map, const void* row, Precision precision, std::size_t first,
                       std::size_t count, double* values);
  /// Turns one row's values into posteriors, in place.
  void (*normalize_row)(const Rule& rule, double* values);

  /// Writes a contiguous row of doubles minus a centre, with 0 for NaN. Lists the NaN columns, and
  /// returns their number.
  std::size_t (*centre_incomplete_row)(const void* row, const double* centre, std::size_t features,
                                       double* residuals, std::uint32_t* missing_columns);
  /// Writes each class's linear score under the marginal of the observed columns.
  void (*score_incomplete_linear)(const IncompleteLinearRow& row, double* values);
};

extern const Kernels baseline_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

/// It is the largest kernel, and is kept out of `Kernels` so that a program that only predicts does
/// not link it.
using CentreBlock = void (*)(const Block& block, Lookahead& ahead);
extern const CentreBlock baseline_centre_block;
extern const CentreBlock avx2_centre_block;
extern const CentreBlock avx512_centre_block;

}  // namespace discriminant::detail
