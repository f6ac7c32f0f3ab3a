#pragma once

// The interface of the kernels that cross-validate a batch of small LDA problems at once, one in
// each SIMD lane. In their arrays, an entry is `BatchedKernels::lanes` adjacent doubles, aligned
// like a vector. Lanes do not affect one another, so one may hold NaN or a singular problem.

#include <cstddef>

#include "kernels/kernels.hpp"

namespace discriminant::detail {

/// Problems of one size, which share their folds.
struct LdaBatch {  // NOLINT(*-member-init): always built whole
  std::size_t features;
  std::size_t classes;
  std::size_t folds;
  /// The rows are sorted by fold. These are each fold's first row, and then the number of rows.
  const std::size_t* starts;
  bool diagonal;
  bool diagonal_target;
  double epsilon;  ///< of the stored values

  double* values;  ///< rows by features; `gather` centres them
  std::size_t stride;
  double* members;    ///< classes by rows: 1 if the row is of that class, and otherwise 0
  double* workspace;  ///< zeros at first
};

/// The model of the rows outside one fold. The fold `LdaBatch::folds` stands for no rows.
struct FoldFit {  // NOLINT(*-member-init): the kernels fill in the rest
  std::size_t fold;
  double divisor;         ///< the covariance S is the within-class scatter over this
  double* inverse_roots;  ///< 1 / sqrt(n_k), for each class
  bool shrinks;
  bool is_first;  ///< whether this is the fold's first fit since `gather`

  double correlations[panel];  ///< from `estimate`: `Correlations::squares`, if it shrinks
  double intensity[panel];     ///< for `solve`: the a in P = (1 - a) S + a T

  // From `solve`.
  double* mean_products;         ///< m_j' P^-1 m_k, classes by classes
  double variance_trace[panel];  ///< tr(P^-1 diag(S)), if it shrinks
  double target_trace[panel];    ///< tr(P^-1 T), if it shrinks
  /// The sum over the columns of their total variance over their variance given the class and the
  /// other columns. Rounding errors grow with it. It is infinite or NaN if the covariance is
  /// singular, or if a column may be below its noise level.
  double inflation[panel];
};

/// Class k's score minus class 0's is `scale * (m_k - m_0)' P^-1 x + constant_k`.
struct BatchScores {  // NOLINT(*-member-init): the kernel fills in the rest
  /// For each fold: the scale, the constants of the classes from 1 on, and a bound on the error.
  double* rules;
  /// Null to score each problem's own rows. Otherwise plain rows by features, which every lane
  /// scores, and of which `order` lists the rows as `values` has them.
  const double* target;
  const std::size_t* order;

  double* correct;    ///< each class's number of rows that are predicted rightly
  double* decisions;  ///< the score of class 1, for each row
  /// 1 if every prediction leads by more than the error, and otherwise 0.
  double is_certain[panel];
};

struct BatchedKernels {
  std::size_t lanes;
  std::size_t (*workspace_entries)(const LdaBatch& batch);

  // Call these in this order. New labels start again from `sum_classes`.
  void (*gather)(const LdaBatch& batch);
  void (*sum_classes)(const LdaBatch& batch);
  void (*estimate)(const LdaBatch& batch, FoldFit& fit);
  void (*solve)(const LdaBatch& batch, FoldFit& fit);
  void (*score)(const LdaBatch& batch, BatchScores& scores);
  /// Writes X'X P^-1 (m_1 - m_0) for the model of all rows. `scratch` has an entry for each row.
  void (*pattern)(const LdaBatch& batch, double* scratch, double* out);
};

extern const BatchedKernels baseline_batched_kernels;
extern const BatchedKernels avx2_batched_kernels;
extern const BatchedKernels avx512_batched_kernels;

}  // namespace discriminant::detail
