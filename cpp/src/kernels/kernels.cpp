// Compiled once per instruction set; the build names the table and sets the target flags.

#include "kernels/kernels.hpp"

#include "kernels/accumulate.hpp"
#include "kernels/batched_lda.hpp"
#include "kernels/decide.hpp"
#include "kernels/evaluate_row.hpp"
#include "kernels/evaluate_tile.hpp"
#include "kernels/product.hpp"
#include "kernels/screen.hpp"

namespace discriminant::detail {

// Initialised at compile time, so no AVX instruction runs before the CPU has been checked.
constexpr Kernels DISCRIMINANT_KERNEL_TABLE = {
    DISCRIMINANT_KERNEL_NAME,
    tile_rows,
    copy_rows,
    widen_table,
    add_product,
    fitting_pace,
    add_product_row,
    add_column_squares,
    transpose_rows,
    add_row_products,
    evaluate_tiles,
    choose_tiles,
    decision_function_tile,
    normalize_tile,
    screen_tiles,
    screen_row,
    evaluate_row,
    normalize_row,
    centre_incomplete_row,
    score_incomplete_linear,
};
constexpr CentreBlock DISCRIMINANT_CENTRE_BLOCK = centre_block;
constexpr BatchedKernels DISCRIMINANT_BATCHED_KERNELS = {
    lanes,         batch_workspace_entries,
    gather_batch,  sum_batch_classes,
    estimate_fold, solve_fold,
    score_batch,   batch_pattern,
};

}  // namespace discriminant::detail
