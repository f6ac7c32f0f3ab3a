#pragma once

// Adapts to new rows, such as those of a new session. Given a model's statistics, these functions
// return new statistics, to `solve` and to learn on from. Given a model alone, they return a model
// with the same decision rule and dropped columns. Either way the priors stay. They throw
// `InputError` for Fisher's discriminant. docs/mathematics.md has the formulas.

#include <optional>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// The weight, from 0 to 1, of the old parameters. The new rows' estimates get the rest. One that
/// is unset is chosen from how far the new rows have moved.
struct Keep {
  std::optional<double> means = std::nullopt;
  std::optional<double> covariance = std::nullopt;
};

/// For each class that has new rows, takes a weighted average of the old and the new mean, and
/// likewise of the covariances. `model` is the one that `options` give for `statistics`. If
/// `keep.covariance` is 1, `rows` may have any kind of scatter, and may come from `gather_means`.
Statistics adapt(const Statistics& statistics, const Model& model, const Statistics& rows,
                 const Options& options, Keep keep = {}, const Execution& execution = {});
/// The new covariances are regularised by `options` before they are averaged. Throws
/// `SingularError` if the new rows are too few and too little of the old covariance is kept.
Solution adapt(const Model& model, const Statistics& rows, const Options& options, Keep keep = {},
               const Execution& execution = {});

/// Adaptation without labels: shifts every class mean by the same vector. EM estimates that vector
/// along with the classes' shares of the rows.
Statistics recentre(const Statistics& statistics, const Model& model, const Table& rows,
                    std::optional<double> keep_means = std::nullopt,
                    const Execution& execution = {});
Model recentre(const Model& model, const Table& rows,
               std::optional<double> keep_means = std::nullopt, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop
