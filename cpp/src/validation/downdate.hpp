#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "discriminant/model.hpp"
#include "discriminant/statistics.hpp"
#include "solve/diagnostics.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Leave-one-out posteriors in closed form, for a model without shrinkage or pooling whose pooled
/// covariance is nonsingular. Returns the rows for which that is not reliable, ascending; their
/// part of `out` is unspecified.
std::vector<std::size_t> downdate_rows(const Model& model, const Moments& moments,
                                       const Options& options, const SolveDiagnostics& diagnostics,
                                       const Batch& batch, const std::int32_t* labels, double* out,
                                       const Execution& execution);

/// The same from the Gram matrix of the rows, for moments in low-rank form and a model with
/// shrinkage that needed no repair.
std::vector<std::size_t> downdate_gram(const Model& model, const Moments& moments,
                                       const Options& options, const Table& rows,
                                       const std::int32_t* labels, double* out,
                                       const Execution& execution);

}  // namespace discriminant::detail
