#pragma once

// Dispatches work to the kernels: chooses those for this CPU, and splits large matrix products over
// threads.

#include "kernels/batched.hpp"
#include "kernels/kernels.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The kernels for the widest instruction set that the CPU and `DISCRIMINANT_ISA` allow.
const Kernels& kernels();
/// That instruction set's `CentreBlock`.
CentreBlock centring_kernel();
/// Its kernels for batches of problems.
const BatchedKernels& batched_kernels();

/// The part of a matrix product that computes at most `rows` rows of the result, starting at row
/// `top`, which must be a multiple of `panel`.
Product band_of(Product product, std::size_t top, std::size_t rows);

/// Runs the matrix product kernel, on several threads if the product is large. One thread sums each
/// entry, so the result does not depend on the thread count.
void add_product(const Product& product, TaskRunner& runner);

}  // namespace discriminant::detail
