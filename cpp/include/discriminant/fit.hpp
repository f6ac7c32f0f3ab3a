#pragma once

// From labelled rows to a model. `fit` is `gather`, which computes the sufficient statistics,
// followed by `solve`, which estimates the parameters from them. Streams, cross-validation,
// leave-one-out, tuning and permutation tests are built from the same two steps.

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
  /// The statistics that the model was estimated from. A `Learner` can resume from them.
  Statistics statistics;
  std::vector<Warning> warnings;
  /// The rows that a robust fit left out, ascending.
  std::vector<std::size_t> outliers;
};

/// Fits the model that the options describe. The result has the same bits for any thread count.
Fit fit(const Batch& batch, std::size_t classes, const Options& options,
        const Execution& execution = {});

/// The statistics, warnings and outliers of a `Fit`, before the model is estimated.
struct Gathered {
  Statistics statistics;
  std::vector<Warning> warnings = {};
  std::vector<std::size_t> outliers = {};
};

/// The first step of `fit`. It weights the rows: exponentially by age under `half_life`, and by 0
/// for the outliers of a robust fit. Then it accumulates their statistics. If the model
/// marginalizes and some values are NaN, it estimates the statistics by EM instead.
Gathered gather(const Batch& batch, std::size_t classes, const Options& options,
                const Execution& execution = {});

/// `gather` for the means alone, as `adapt` needs them to keep its covariance. It takes any pattern
/// of missing values that the model marginalizes: a mean that no row has a value for is NaN.
Gathered gather_means(const Batch& batch, std::size_t classes, const Options& options,
                      const Execution& execution = {});

// The rest is for data that arrive in parts, such as the batches of a stream.

/// Whether these options may need all the rows at once, as a robust fit and EM do. If not, `gather`
/// equals the merged statistics of the parts.
bool needs_all_rows(const Options& options);

/// Throws `InputError` for options that cannot be fitted from the merged statistics of parts.
void check_parts(const Options& options);

/// The statistics of one part, weighted by age within it. NaN is refused.
Statistics gather_part(const Batch& batch, std::size_t classes, Scatter scatter,
                       const Options& options, const Execution& execution = {});

/// The number of rows in a part, including those of weight 0. Under `half_life`, earlier rows
/// become that many rows older.
struct Elapsed {
  std::size_t rows = 0;
  /// The same count for each class. Filled only under `class_forgetting`.
  std::vector<std::size_t> by_class = {};
};

Elapsed elapsed_in(const Batch& batch, std::size_t classes, const Options& options);

/// Adds the statistics of earlier rows to those of a later part, after decaying the earlier weights
/// according to `half_life`. If it throws, nothing has changed.
void merge_earlier(Statistics& later, const Statistics& earlier, const Elapsed& elapsed,
                   const Options& options, const Execution& execution = {});

// One pass loses about as many digits as the condition number has. `fit` recovers them by a second
// pass where that matters. A caller that can read its parts again does the same with these three.

/// Whether `solve` warned of a condition number that a second pass can make harmless.
bool needs_second_pass(const Solution& solution, const Options& options);

/// One part's share of each covariance after whitening by the model. The shares of all parts add up
/// to nearly the identity. `statistics` are those that the model was solved from, and `outliers`
/// the part's rows that they leave out.
std::vector<double> whitened_covariances(const Model& model, const Statistics& statistics,
                                         const Batch& batch,
                                         const std::vector<std::size_t>& outliers,
                                         const Options& options, const Execution& execution = {});

/// The solution with accurate factors and without that warning, given the sum over all parts. It is
/// returned unchanged if the rows had missing values.
Solution refine(const Solution& solution, const std::vector<double>& whitened,
                const Execution& execution = {});

/// `ddof=1` uses the total weight as the sample size. This returns a warning if it is set and the
/// mean weight of the rows is below 1/4. `fit` already calls it.
std::optional<Warning> weight_scale_warning(const Options& options, double total_weight,
                                            std::size_t rows);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
