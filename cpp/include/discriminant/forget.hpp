#pragma once

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/options.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// Throws `InputError` for options under which the statistics are not a plain sum over the rows.
void check_forgetting(const Options& options);

/// The statistics without some of their rows, whose own statistics are `rows`. A class that has
/// none left gets the weight 0. Throws `InputError` if the result shows that those rows were never
/// learned, or if rounding would spoil it, as when they dwarf the others.
Statistics forget(const Statistics& statistics, const Statistics& rows,
                  const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
