#pragma once

// LDA for a batch of problems; see batched.hpp.
//
// The sums of squares and products Q of a training set do not depend on its labels, so they are
// gathered once. The within-class scatter is W = Q - U'U, where row k of U is the sum of class k's
// rows over sqrt(n_k). These subtractions can cancel, which `FoldFit::inflation` measures.

#include "kernels/batched.hpp"
#include "kernels/interleaved.hpp"

namespace discriminant::detail {
namespace {

/// Rows are taken in chunks that stay in the cache.
constexpr size_t batch_chunk = 48;

DISCRIMINANT_INLINE Vector* entries(double* values) { return reinterpret_cast<Vector*>(values); }

/// The arrays in a batch's workspace.
class BatchArrays {
  const LdaBatch& batch_;
  size_t used_ = 0;

  DISCRIMINANT_INLINE Interleaved take(size_t count, size_t stride) {
    Vector* start = batch_.workspace == nullptr ? nullptr : entries(batch_.workspace) + used_;
    used_ += count * stride;
    return {start, stride};
  }

 public:
  DISCRIMINANT_INLINE explicit BatchArrays(const LdaBatch& batch) : batch_(batch) {}
  [[nodiscard]] size_t used() const { return used_; }

  size_t d = batch_.features;
  size_t classes = batch_.classes;
  size_t all = batch_.folds;  ///< the index of the training set that has all the rows
  size_t rows = batch_.starts[all];
  size_t order = batch_.diagonal ? 0 : d;
  Interleaved x{entries(batch_.values), batch_.stride};
  Interleaved members{entries(batch_.members), rows};
  Vector* centre = take(1, d).data;

  // For each training set: Q's diagonal, Q's lower triangle, the class sums, and the coefficients.
  // Without shrinkage, the first fit replaces Q by its inverse factor, and keeps Q^-1's diagonal.
  Interleaved squares = take(all + 1, d);
  Interleaved products = take((all + 1) * order, batch_.stride);
  Interleaved inverse_diagonals = take(all + 1, d);
  Interleaved sums = take((all + 1) * classes, d);
  Interleaved coefficients = take((all + 1) * classes, d);

  // For the fit at hand.
  Interleaved u = take(classes, d);
  Interleaved whitened = take(classes, d);
  Vector* variances = take(1, d).data;  ///< the diagonal of W
  Vector* targets = take(1, d).data;
  Vector* shrunk = take(1, d).data;
  Vector* precisions = take(1, d).data;
  Interleaved factor = take(order, batch_.stride);
  Interleaved inverse = take(order, batch_.stride);
  Interleaved small_factor = take(classes + 2, classes);
  Interleaved small_inverse = take(classes, classes);
  Interleaved scores = take(classes, batch_chunk);
};

size_t batch_workspace_entries(const LdaBatch& batch) { return BatchArrays(batch).used(); }

/// Turns each fold's own sums into those of the other folds, and appends their total.
void complement(Interleaved sums, size_t folds, size_t rows, size_t columns, bool is_triangle) {
  for (size_t i = 0; i < rows; ++i) {
    const size_t end = is_triangle ? i + 1 : columns;
    Vector* total = &sums((folds * rows) + i, 0);
    for (size_t j = 0; j < end; ++j) {
      Vector sum = {};
      for (size_t f = 0; f < folds; ++f) sum += sums((f * rows) + i, j);
      for (size_t f = 0; f < folds; ++f) sums((f * rows) + i, j) = sum - sums((f * rows) + i, j);
      total[j] = sum;
    }
  }
}

/// For each fold, `left` times the centred rows, summed over the fold's rows.
void sum_over_folds(const LdaBatch& batch, Interleaved left, size_t height, Skip skip,
                    Interleaved out) {
  const Interleaved x{entries(batch.values), batch.stride};
  for (size_t f = 0; f < batch.folds; ++f) {
    size_t i = batch.starts[f];
    do {
      multiply(out.from(f * height), left.from(0, i), x.from(i).transposed(), height,
               batch.features, smaller(batch_chunk, batch.starts[f + 1] - i), skip,
               i > batch.starts[f]);
    } while ((i += batch_chunk) < batch.starts[f + 1]);
  }
  complement(out, batch.folds, height, batch.features, skip == Skip::upper_output);
}

void gather_batch(const LdaBatch& batch) {
  const BatchArrays a(batch);
  set_zero({a.centre, a.d}, 1, a.d);
  set_zero(a.squares, a.all, a.d);
  for (size_t i = 0; i < a.rows; ++i) {
    for (size_t j = 0; j < a.d; ++j) a.centre[j] += a.x(i, j);
  }
  for (size_t j = 0; j < a.d; ++j) a.centre[j] /= static_cast<double>(a.rows);
  for (size_t f = 0; f < a.all; ++f) {
    for (size_t i = batch.starts[f]; i < batch.starts[f + 1]; ++i) {
      for (size_t j = 0; j < a.d; ++j) {
        const Vector centred = a.x(i, j) -= a.centre[j];
        a.squares(f, j) += centred * centred;
      }
    }
  }
  complement(a.squares, a.all, 1, a.d, false);
  sum_over_folds(batch, a.x.transposed(), a.order, Skip::upper_output, a.products);
}

void sum_batch_classes(const LdaBatch& batch) {
  const BatchArrays a(batch);
  sum_over_folds(batch, a.members, a.classes, Skip::nothing, a.sums);
}

void estimate_fold(const LdaBatch& batch, FoldFit& fit) {
  const BatchArrays a(batch);
  const Vector* inverse_roots = entries(fit.inverse_roots);
  Vector mean_variance = {};
  for (size_t j = 0; j < a.d; ++j) {
    Vector variance = a.squares(fit.fold, j);
    for (size_t k = 0; k < a.classes; ++k) {
      const Vector entry = a.u(k, j) = a.sums((fit.fold * a.classes) + k, j) * inverse_roots[k];
      variance -= entry * entry;
    }
    mean_variance += a.targets[j] = a.variances[j] = variance;
  }
  if (!fit.shrinks || batch.diagonal) return;

  mean_variance /= static_cast<double>(a.d);
  const Interleaved q = a.products.from(fit.fold * a.d);
  Vector* reciprocals = a.precisions;
  Vector squares = {};
  multiply(a.factor, a.u.transposed(), a.u.transposed(), a.d, a.d, a.classes, Skip::upper_output);
  for (size_t i = 0; i < a.d; ++i) {
    if (!batch.diagonal_target) a.targets[i] = mean_variance;
    const Vector reciprocal = reciprocals[i] = 1 / a.targets[i];
    Vector row = {};
    for (size_t j = 0; j < i; ++j) {
      const Vector entry = a.factor(i, j) = q(i, j) - a.factor(i, j);
      row += (entry * reciprocals[j]) * entry;
    }
    const Vector excess = (a.variances[i] * reciprocal) - 1;
    squares += (2 * row * reciprocal) + (excess * excess);
  }
  store(fit.correlations, squares);
}

/// Writes U M, for an upper triangular M. It takes a few rows of M at a time, to read them in
/// order.
void whiten_sums(const BatchArrays& a, Interleaved m) {
  constexpr size_t rows = 16;
  for (size_t i = 0; i < a.d; i += rows) {
    multiply(a.whitened.from(0, i), a.u.from(0, i), m.from(i, i).transposed(), a.classes, a.d - i,
             smaller(rows, a.d - i), Skip::upper_right, i > 0);
  }
}

/// Writes U W^-1 without a factorisation for each labelling. With Q^-1 = M M' and V = U M, the
/// Woodbury identity gives U W^-1 = (I - V V')^-1 V M'. The precisions are upper bounds.
void solve_unshrunk(const BatchArrays& a, const FoldFit& fit, Interleaved solved) {
  const Interleaved m = a.products.from(fit.fold * a.d);
  if (fit.is_first) {
    for (size_t i = 0; i < a.d; ++i) {
      for (size_t j = 0; j < i; ++j) {
        a.factor(i, j) = m(i, j);
        m(i, j) = Vector{};
      }
    }
    invert(a.factor.data, splat(1.0), &a.squares(fit.fold, 0), a.d, m.row_step, m.data,
           &a.inverse_diagonals(fit.fold, 0));
  }
  const size_t classes = a.classes;
  Vector* diagonal = &a.small_factor(classes, 0);
  Vector* inverse_diagonal = &a.small_factor(classes + 1, 0);
  whiten_sums(a, m);
  multiply(a.small_factor, a.whitened, a.whitened, classes, classes, a.d, Skip::upper_output);
  for (size_t k = 0; k < classes; ++k) diagonal[k] = 1 - a.small_factor(k, k);
  invert(a.small_factor.data, splat(-1.0), diagonal, classes, classes, a.small_inverse.data,
         inverse_diagonal);
  multiply(solved, a.small_inverse.transposed(), a.whitened.transposed(), classes, a.d, classes);
  multiply(a.whitened, a.small_inverse, solved.transposed(), classes, a.d, classes);
  multiply(solved, a.whitened, m, classes, a.d, a.d, Skip::lower_right);
  Vector growth = splat(1.0);
  for (size_t k = 0; k < classes; ++k) growth += inverse_diagonal[k] - 1;
  for (size_t j = 0; j < a.d; ++j) a.precisions[j] = growth * a.inverse_diagonals(fit.fold, j);
}

/// Writes the traces and the inflation.
void check_fold(const LdaBatch& batch, const BatchArrays& a, FoldFit& fit) {
  const Vector* inverse_roots = entries(fit.inverse_roots);
  Vector variance_trace = {};
  Vector target_trace = {};
  Vector inflation = {};
  for (size_t j = 0; j < a.d; ++j) {
    variance_trace += a.variances[j] * a.precisions[j];
    target_trace += a.targets[j] * a.precisions[j];
    const Vector precision = larger(1 / a.variances[j], a.precisions[j]);
    Vector mean = {};
    for (size_t k = 0; k < a.classes; ++k)
      mean = larger(mean, magnitude(a.centre[j] + (a.u(k, j) * inverse_roots[k])));
    // Four times the input's part of `noise_variance`, so that the ordinary fit surely agrees.
    const Vector noise =
        16 * batch.epsilon * batch.epsilon * (a.shrunk[j] + (fit.divisor * mean * mean));
    const auto is_clear =
        (noise * precision < 1) & (a.variances[j] > 1e-100) & (a.variances[j] < 1e100);
    inflation +=
        is_clear ? larger(a.shrunk[j], a.squares(a.all, j)) * precision : splat(__builtin_inf());
  }
  store(fit.variance_trace, variance_trace);
  store(fit.target_trace, target_trace);
  store(fit.inflation, inflation);
}

void solve_fold(const LdaBatch& batch, FoldFit& fit) {
  const BatchArrays a(batch);
  const Interleaved solved = a.coefficients.from(fit.fold * a.classes);
  const Vector intensity = load(fit.intensity);
  for (size_t j = 0; j < a.d; ++j)
    a.shrunk[j] = a.variances[j] + (intensity * (a.targets[j] - a.variances[j]));
  if (batch.diagonal) {
    for (size_t j = 0; j < a.d; ++j) {
      a.precisions[j] = 1 / a.shrunk[j];
      for (size_t k = 0; k < a.classes; ++k) solved(k, j) = a.u(k, j) * a.precisions[j];
    }
  } else if (fit.shrinks) {
    invert(a.factor.data, 1 - intensity, a.shrunk, a.d, batch.stride, a.inverse.data, a.precisions);
    whiten_sums(a, a.inverse);
    multiply(solved, a.whitened, a.inverse, a.classes, a.d, a.d, Skip::lower_right);
  } else {
    solve_unshrunk(a, fit, solved);
  }
  check_fold(batch, a, fit);

  const Vector* inverse_roots = entries(fit.inverse_roots);
  const Interleaved products{entries(fit.mean_products), a.classes};
  multiply(products, solved, a.u, a.classes, a.classes, a.d);
  for (size_t k = 0; k < a.classes; ++k) {
    const Vector scale = fit.divisor * inverse_roots[k];
    for (size_t j = 0; j < a.classes; ++j) products(k, j) *= scale * inverse_roots[j];
    for (size_t j = 0; j < a.d; ++j)
      solved(k, j) = (scale * solved(k, j)) - (k == 0 ? Vector{} : solved(0, j));
  }
}

/// Plain rows, which every lane reads about its own centre.
struct TargetRows {
  const double* values;
  size_t features;
  const size_t* order;
  const Vector* centre;

  DISCRIMINANT_INLINE Vector operator()(size_t i, size_t j) const {
    return values[(order[i] * features) + j] - centre[j];
  }
};

void score_batch(const LdaBatch& batch, BatchScores& scores) {
  const BatchArrays a(batch);
  Vector* correct = entries(scores.correct);
  set_zero({correct, a.classes}, 1, a.classes);
  Vector is_certain = splat(1.0);
  for (size_t f = 0; f < a.all; ++f) {
    const Interleaved coefficients = a.coefficients.from((f * a.classes) + 1);
    const Vector* rule = entries(scores.rules) + (f * (a.classes + 1));
    for (size_t first = batch.starts[f]; first < batch.starts[f + 1]; first += batch_chunk) {
      const size_t count = smaller(batch_chunk, batch.starts[f + 1] - first);
      if (scores.target == nullptr) {
        multiply(a.scores.from(1), coefficients, a.x.from(first), a.classes - 1, count, a.d);
      } else {
        const TargetRows rows{scores.target, a.d, scores.order + first, a.centre};
        multiply(a.scores.from(1), coefficients, rows, a.classes - 1, count, a.d);
      }
      for (size_t i = 0; i < count; ++i) {
        Vector best = a.scores(0, i) = Vector{};
        Vector second = splat(-__builtin_inf());
        Vector size = splat(1.0);
        for (size_t k = 1; k < a.classes; ++k) {
          const Vector score = a.scores(k, i) = (rule[0] * a.scores(k, i)) + rule[k];
          second = larger(second, score < best ? score : best);
          best = larger(best, score);
          size += magnitude(score);
        }
        is_certain = best - second > rule[a.classes] * size ? is_certain : Vector{};
        for (size_t k = 0; k < a.classes; ++k)
          correct[k] += a.scores(k, i) == best ? a.members(k, first + i) : Vector{};
        entries(scores.decisions)[first + i] = a.scores(1, i);
      }
    }
  }
  store(scores.is_certain, is_certain);
}

void batch_pattern(const LdaBatch& batch, double* scratch, double* out) {
  const BatchArrays a(batch);
  const Interleaved scores{entries(scratch), a.rows};
  multiply(scores, a.coefficients.from((a.all * a.classes) + 1), a.x, 1, a.rows, a.d);
  multiply({entries(out), a.d}, scores, a.x.transposed(), 1, a.d, a.rows);
}

}  // namespace
}  // namespace discriminant::detail
