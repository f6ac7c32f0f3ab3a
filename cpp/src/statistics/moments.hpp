#pragma once

#include <cstddef>
#include <vector>

#include "discriminant/statistics.hpp"
#include "kernels/kernels.hpp"
#include "statistics/held_rows.hpp"
#include "statistics/structure.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The storage behind `Statistics`. Rows are `stride` doubles apart.
///
/// While rows are few, full scatters are `held` as rows, and `scatters` has only their diagonals.
struct Moments {
  /// A variance that forgetting has brought below this counts as zero.
  static constexpr double quiet_variance = 1e-250;
  /// The epsilon of a column that was missing in nearly all rows. With no correct digit, it is
  /// below its noise under any options, and so is dropped.
  static constexpr double unobserved = 1 - 0x1p-53;
  /// A scatter that has faded to less than this share of new rows' weight is rescaled before it
  /// gains them, which keeps their stored squares in range.
  static constexpr double rescaled_below = 0x1p-8;

  Moments(std::size_t feature_count, std::size_t class_count, Structure kept, bool holding = false);

  /// Doubles in one scatter: a row if diagonal, else a square whose upper triangle is valid.
  static std::size_t scatter_size(std::size_t features, Structure structure) {
    return row_stride(features) * (structure.diagonal() ? 1 : padded(features));
  }
  /// Bytes of the means and scatters, as a double so that it cannot overflow.
  static double bytes(std::size_t features, std::size_t classes, Structure structure);

  [[nodiscard]] bool holds_rows() const { return !held.empty(); }
  [[nodiscard]] std::size_t held_count() const;
  /// Of `scatters`.
  [[nodiscard]] Structure stored() const {
    return {structure.per_class, holds_rows() ? Form::diagonal : structure.form};
  }
  [[nodiscard]] std::size_t scatter_size() const { return scatter_size(features, stored()); }
  [[nodiscard]] std::size_t scatter_count() const { return structure.count(classes); }
  /// Where class k's scatter starts in `scatters`.
  [[nodiscard]] std::size_t scatter_offset(std::size_t k) const {
    return structure.index_of(k) * scatter_size();
  }
  /// Where its entry (j, j) lies. The rest of that row of its `Packing` follows.
  [[nodiscard]] std::size_t row_offset(std::size_t k, std::size_t j) const {
    return scatter_offset(k) + (stored().diagonal() ? j : j * (stride + 1));
  }
  /// That entry, as stored.
  [[nodiscard]] double square_sum(std::size_t k, std::size_t j) const {
    return scatters[row_offset(k, j)];
  }
  /// The weight of the rows in class k's scatter.
  [[nodiscard]] double scatter_weight(std::size_t k) const {
    return structure.per_class ? weights[k] : total_weight();
  }
  [[nodiscard]] double total_weight() const;
  /// How many classes have weight.
  [[nodiscard]] std::size_t seen_classes() const;

  /// Throws `InputError` if the mean of a class that has no rows here lies so far from the others
  /// that no score could be computed. `extents` are those of its own rows, or null.
  void check_newcomer(std::size_t k, const double* mean, const double* own_extents) const;

  /// Whether it holds its rows, and this many more would still be few enough.
  [[nodiscard]] bool can_hold(std::size_t rows) const;
  /// The same for the rows that `add` would bring, if the other holds its rows too.
  [[nodiscard]] bool can_hold(const Moments& other) const;
  /// Turns any held rows into scatter matrices. Throws `InputError` past a limit. If it throws,
  /// nothing changed.
  void form_scatters(TaskRunner& runner);
  void form_scatters(const Execution& execution = {1, {}});

  /// Not for moments that hold rows.
  void clear();
  /// Adds moments of the same shape and form, with their weights multiplied by `survival`.
  void add(const Moments& other, double survival = 1);
  /// Adds the Gram matrix of some rows to full scatter s, as stored.
  void add_squares(std::size_t s, const double* rows, std::size_t count, Lookahead& ahead);
  /// Multiplies all weights by `survival`, down to a floor that keeps them from underflowing.
  void age(double survival);
  /// The same for one class. A pooled scatter is left as it is.
  void age_class(std::size_t k, double survival);
  /// Stores scatter s under another fade.
  void refade(std::size_t s, double fade);
  /// After this, held scatter s can age by `survival`, be rescaled and gain a row, all without
  /// allocating.
  void reserve_row(std::size_t s, double survival);
  /// Frees the held rows whose share of their scatter is below its rounding error.
  void release_negligible_rows();
  /// Zeroes what is left of the variation in columns that have long been constant, before it
  /// underflows.
  void forget_quiet_columns();

  std::size_t features;
  std::size_t classes;
  std::size_t stride;
  Structure structure;
  std::vector<double> weights;
  Buffer means;
  Buffer mean_remainders;
  /// For each scatter, or for none: as many rows as it has degrees of freedom.
  std::vector<HeldRows> held;
  Buffer scatters;
  /// A true scatter is the stored one times its fade, so ageing leaves its digits alone.
  std::vector<double> fades;
  /// Each column's largest residual. It tells a constant column from one whose squares underflow.
  Buffer extents;
  /// Each column's coarsest input precision.
  std::vector<double> epsilons;
};

}  // namespace discriminant::detail
