#pragma once

// From labelled rows to a model. `fit` is `gather` and then `solve`. Every other way to a model
// (streams, folds, leave-one-out, tuning and permutations) is made of those two steps.

#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/options.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

struct Fit {
  Model model;
  /// Those that the model was solved from. A `Learner` can go on from them.
  Statistics statistics;
  std::vector<Warning> warnings;
  /// The rows that a robust fit left out, ascending.
  std::vector<std::size_t> outliers;
};

/// Fits the model that the options describe. The result has the same bits for any thread count.
Fit fit(const Batch& batch, std::size_t classes, const Options& options,
        const Execution& execution = {});

struct Gathered {
  Statistics statistics;
  std::vector<Warning> warnings = {};
  std::vector<std::size_t> outliers = {};
};

/// The first step of `fit`. It weights the rows, by age under `half_life` and by 0 for the outliers
/// of a robust fit. Then it accumulates their statistics, or estimates them by EM if the model
/// marginalizes and some values are NaN.
Gathered gather(const Batch& batch, std::size_t classes, const Options& options,
                const Execution& execution = {});

// For rows that come in parts.

/// Whether `gather` may give something other than the sum of the parts' statistics.
bool needs_all_rows(const Options& options);

/// Throws `InputError` for options that no statistics of parts can serve.
void check_parts(const Options& options);

/// The statistics of one part, weighted by age within it. NaN is refused.
Statistics gather_part(const Batch& batch, std::size_t classes, Scatter scatter,
                       const Options& options, const Execution& execution = {});

/// The number of rows in a part, with weight or without. Earlier rows age by that much.
struct Elapsed {
  std::size_t rows = 0;
  /// Filled only if the options forget by class.
  std::vector<std::size_t> by_class = {};
};

Elapsed elapsed_in(const Batch& batch, std::size_t classes, const Options& options);

/// Adds the statistics of earlier rows to those of a later part, aged as the options say. If it
/// throws, nothing changed.
void merge_earlier(Statistics& later, const Statistics& earlier, const Elapsed& elapsed,
                   const Options& options, const Execution& execution = {});

/// `ddof` and automatic shrinkage take the total weight for the number of rows. This warns if the
/// weights of that many rows average below a quarter. `fit` includes it.
std::optional<Warning> weight_scale_warning(const Options& options, double total_weight,
                                            std::size_t rows);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
