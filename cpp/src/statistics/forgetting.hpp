#pragma once

// Exponential forgetting. A row's weight is multiplied by 2^(-age / half_life), where its age is
// the number of later rows. An absence of its class, which is a run of rows that add no weight to
// that class, adds at most one half-life to the age. So a class is not forgotten while it is
// absent.

#include <cstddef>
#include <vector>

#include "discriminant/statistics.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

struct Forgetting {
  Forgetting(double half_life_in_rows, bool counts_own_class);

  /// The factor on the weight of a row that has become this much older.
  [[nodiscard]] double factor(double age) const;
  /// How much older a class's rows become when its absence grows by this many rows.
  [[nodiscard]] double aging(double absence, double rows) const;

  double half_life;
  bool by_class;          ///< only the rows of its own class age a row
  double one_row_factor;  ///< factor(1)
};

/// The statistics of a batch in which earlier rows weigh less.
Statistics decayed_statistics(const Batch& batch, std::size_t classes, Scatter scatter,
                              const Forgetting& forgetting, const Execution& execution);

/// Ages the moments for one new row of class k. They must have clocks, and a scatter per class.
/// Returns whether all classes aged alike.
bool age_by_one_row(Moments& moments, std::size_t k, const Forgetting& forgetting);

/// Ages `earlier` and adds it to `later`. `rows[k]` is the length of the later part, as class k's
/// clock counts it. If it throws, nothing has changed.
void merge_aged(Statistics& later, const Statistics& earlier, const std::vector<std::size_t>& rows,
                const Forgetting& forgetting, const Execution& execution);

/// A copy with a scatter per class, which forgetting needs since classes age at different rates. A
/// pooled scatter is shared out in proportion to the class weights, which leaves LDA as it is.
Statistics with_class_scatters(const Statistics& statistics);

}  // namespace discriminant::detail
