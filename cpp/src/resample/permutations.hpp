#pragma once

#include <cstddef>
#include <vector>

#include "resample/fold_models.hpp"
#include "resample/shuffle.hpp"

namespace discriminant::detail {

/// For shuffles [0, count) of the labels, how many rows the refits of one candidate get right. The
/// rows must have no weights, and no cell of the shuffler may span folds.
/// A rejected row counts as the class `rejected_as`.
std::vector<std::size_t> count_right_when_shuffled(const FoldedRows& rows, const Refits& refits,
                                                   const Shuffler& shuffler, std::size_t count,
                                                   std::int32_t rejected_as,
                                                   const Execution& execution);

}  // namespace discriminant::detail
