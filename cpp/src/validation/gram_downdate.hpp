#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "discriminant/model.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Leave-one-out posteriors from the products of the rows, for moments that hold theirs and a model
/// with shrinkage that needed no repair. Returns the rows for which that is not reliable,
/// ascending; their part of `out` is unspecified.
std::vector<std::size_t> downdate_gram(const Model& model, const Moments& moments,
                                       const Options& options, const Table& rows,
                                       const std::int32_t* labels, double* out,
                                       const Execution& execution);

}  // namespace discriminant::detail
