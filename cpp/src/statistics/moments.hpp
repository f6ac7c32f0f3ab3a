#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "discriminant/statistics.hpp"
#include "kernels/kernels.hpp"
#include "statistics/residual_matrix.hpp"
#include "statistics/structure.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// For exponential forgetting: where a class's rows of positive weight lie in a stream. All three
/// count rows; under `class_forgetting`, only those of the class itself.
struct ClassClock {
  double absence = 0;  ///< the rows after its last one
  double span = 0;     ///< the rows from its first one to the end
  double age = 0;      ///< `span`, with each absence counted up to the half-life only
};

/// What must be known of the rows, and cannot be seen in their moments.
struct Provenance {
  bool fractional = false;  ///< some weight was not a whole number
  bool imputed = false;     ///< missing values were estimated
  bool trimmed = false;     ///< a robust fit left out rows
  bool unsized = false;     ///< from an old file with fractional weights, which lacks Kish's sizes
  bool adapted = false;     ///< the rows were moved or reweighted by an adaptation
  /// Adapting hides what `has_whole_sums` looks for. So this records that the old and the new rows
  /// were whole numbers in all the columns that an int16 export would ask that of.
  bool whole_numbers = false;

  void merge(const Provenance& other) {
    *this = {fractional || other.fractional, imputed || other.imputed,
             trimmed || other.trimmed,       unsized || other.unsized,
             adapted || other.adapted,       whole_numbers || other.whole_numbers};
  }
};

/// The storage behind `Statistics`: each class's weight and mean, and the centred scatter matrices.
/// Rows are `stride` doubles apart.
///
/// While the rows are few for the features, full scatters are kept in low-rank form in `residuals`,
/// and `scatters` holds only their diagonals.
struct Moments {
  /// A variance that forgetting has brought below this counts as zero.
  static constexpr double min_variance = 1e-250;
  /// The entry of `epsilons` for a column that was missing in nearly all rows. It says that no
  /// digit is correct, so the column is below its noise level under any options, and is dropped.
  static constexpr double unobserved = 1 - 0x1p-53;
  /// A scatter whose decay factor is below this is rescaled before rows are added to it. New rows
  /// are stored divided by that factor, and could otherwise overflow.
  static constexpr double rescaled_below = 0x1p-8;

  Moments(std::size_t feature_count, std::size_t class_count, Structure kept,
          bool low_rank = false);

  /// Doubles in one scatter: a row if diagonal, else a square whose upper triangle is valid.
  static std::size_t scatter_size(std::size_t features, Structure structure) {
    return row_stride(features) * (structure.diagonal() ? 1 : padded(features));
  }
  /// Bytes of the means and scatters, as a double so that it cannot overflow.
  static double bytes(std::size_t features, std::size_t classes, Structure structure);

  [[nodiscard]] bool is_low_rank() const { return !residuals.empty(); }
  [[nodiscard]] std::size_t residual_count() const;
  /// The structure of what `scatters` holds, which is diagonal in the low-rank form.
  [[nodiscard]] Structure stored() const {
    return {structure.per_class, is_low_rank() ? Form::diagonal : structure.form};
  }
  [[nodiscard]] std::size_t scatter_size() const { return scatter_size(features, stored()); }
  [[nodiscard]] std::size_t scatter_count() const { return structure.count(classes); }
  /// Where class k's scatter starts in `scatters`.
  [[nodiscard]] std::size_t scatter_offset(std::size_t k) const {
    return structure.index_of(k) * scatter_size();
  }
  /// The position of entry (j, j) of class k's scatter. The rest of row j of the upper triangle
  /// follows it.
  [[nodiscard]] std::size_t row_offset(std::size_t k, std::size_t j) const {
    return scatter_offset(k) + (stored().diagonal() ? j : j * (stride + 1));
  }
  /// Entry (j, j) of class k's scatter, without its decay factor.
  [[nodiscard]] double square_sum(std::size_t k, std::size_t j) const {
    return scatters[row_offset(k, j)];
  }
  /// The weight of the rows in class k's scatter.
  [[nodiscard]] double scatter_weight(std::size_t k) const {
    return structure.per_class ? weights[k] : total_weight();
  }
  [[nodiscard]] double total_weight() const;
  /// The sample size of class k. Weights count as frequencies, unless they are so small that
  /// Kish's effective size is larger, as when they sum to 1.
  [[nodiscard]] double rows(std::size_t k) const { return std::max(weights[k], kish_sizes[k]); }
  /// Whether every row's weight is a whole number, also after any forgetting.
  [[nodiscard]] bool has_whole_weights() const;
  /// The number of classes with positive weight.
  [[nodiscard]] std::size_t seen_classes() const;

  /// Throws `InputError` if the mean of class k, which has no rows here yet, is so far from the
  /// other classes that scores would overflow. `own_max_residuals` are those of its rows, or null.
  void check_new_class(std::size_t k, const double* mean, const double* own_max_residuals) const;

  /// Whether this is in low-rank form, and would still be with this many more rows.
  [[nodiscard]] bool stays_low_rank(std::size_t rows) const;
  /// Whether both are in low-rank form, and their sum would be too.
  [[nodiscard]] bool stays_low_rank(const Moments& other) const;
  /// Converts the low-rank form to dense scatter matrices. Throws `InputError` past a size limit.
  /// If it throws, nothing has changed.
  void form_scatters(TaskRunner& runner);
  void form_scatters(const Execution& execution = {1, {}});

  /// Adds to class k the weight of some rows, whose effective size is `kish_size`.
  void add_weight(std::size_t k, double weight, double kish_size) {
    kish_sizes[k] = joint_kish_size(weights[k], kish_sizes[k], weight, kish_size);
    weights[k] += weight;
  }
  /// The effective size of two sets of rows together, from the weight and size of each.
  static double joint_kish_size(double a, double a_size, double b, double b_size) {
    if (a == 0 || b == 0 || (a == a_size && b == b_size)) return a_size + b_size;
    const double a_share = a / (a + b);
    const double b_share = b / (a + b);
    return 1 / ((a_share * a_share / a_size) + (b_share * b_share / b_size));
  }
  /// Removes all rows. Only for the dense form.
  void clear();
  /// Adds moments of the same shape and form, with their weights multiplied by `forgetting_factor`.
  void add(const Moments& other, double forgetting_factor = 1);
  /// Adds R'R to the stored full scatter s, where R is `count` padded rows.
  void add_squares(std::size_t s, const double* rows, std::size_t count, Lookahead& ahead);
  /// Multiplies class k's weight and scatter by `forgetting_factor`, down to a floor that keeps
  /// them from underflowing. A pooled scatter is left as it is.
  void decay_class(std::size_t k, double forgetting_factor);
  /// Rescales the stored scatter s so that its decay factor becomes this one.
  void rescale_scatter(std::size_t s, double decay_factor);
  /// In the low-rank form: after this, scatter s can decay by `forgetting_factor`, be rescaled and
  /// gain a row, all without allocating.
  void reserve_row(std::size_t s, double forgetting_factor);
  /// Removes the residual rows whose contribution to their scatter is below its rounding error.
  void release_negligible_rows();
  /// With forgetting, the variance of a column that has become constant decays towards zero. This
  /// sets it to exactly zero before it underflows.
  void zero_decayed_columns();

  std::size_t features;
  std::size_t classes;
  std::size_t stride;
  Structure structure;
  std::vector<double> weights;
  /// Each class's effective sample size, (sum of weights)^2 / (sum of squared weights), after Kish
  /// (1965). It does not change when all of a class's weights decay.
  std::vector<double> kish_sizes;
  Provenance provenance;
  /// One for each class, or empty if the rows were not learned under a half-life.
  std::vector<ClassClock> clocks;
  Buffer means;
  Buffer mean_remainders;
  /// Low-rank form: a matrix R for each scatter, with R'R = scatter and one row per degree of
  /// freedom. Empty in the dense form.
  std::vector<ResidualMatrix> residuals;
  Buffer scatters;
  /// The true scatter is the stored one times its decay factor, so forgetting changes one number
  /// and adds no rounding error to the matrix.
  std::vector<double> decay_factors;
  /// Each column's largest absolute residual, or after `forget` a bound on it. It tells a constant
  /// column from one whose squares underflow.
  Buffer max_residuals;
  /// Each column's machine epsilon in the coarsest type that it arrived in.
  std::vector<double> epsilons;
};

}  // namespace discriminant::detail
