#include "score/one_row.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <limits>

#include "kernels/rule.hpp"
#include "score/decide.hpp"
#include "score/incomplete_rows.hpp"
#include "score/scorer.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Row {
  const void* cells;
  Precision precision;
};

Row row_of(const double* x) { return {x, Precision::float64}; }
Row row_of(const float* x) { return {x, Precision::float32}; }

using RowArgMax = ArgMax<double, std::int64_t>;

bool is_one_dense_row(const Scorer& scorer, const Table& rows) {
  return rows.rows == 1 && rows.columns == scorer.map.features && has_float_rows(rows);
}

bool evaluate(const Scorer& scorer, const Map& map, Row row, double* values) {
  return scorer.kernels.evaluate_row(map, row.cells, row.precision, 0, map.outputs, values);
}

/// Calls `visit(score, k)` for each class, evaluating a fixed number at a time so that the stack
/// suffices. False if a value is not finite.
template <class Visit>
bool for_each_score(const Scorer& scorer, const Map& map, const Rule& rule, Row row,
                    const Visit& visit) {
  std::array<double, 32 * panel> values;  // NOLINT(*-member-init): written before it is read
  for (std::size_t first = 0; first < rule.classes; first += values.size()) {
    const std::size_t count = std::min(values.size(), rule.classes - first);
    if (!scorer.kernels.evaluate_row(map, row.cells, row.precision, first, count, values.data())) {
      return false;
    }
    for (std::size_t i = 0; i < count; ++i) visit(score_of(rule, values[i], first + i), first + i);
  }
  return true;
}

/// The class from the single-precision screen, or -1 if that is undecided or would save no time.
std::int32_t screened(const Scorer& scorer, Row row) {
  const Screen* screen = scorer.screen.for_one_row();
  return screen == nullptr ? -1 : scorer.kernels.screen_row(*screen, row.cells, row.precision);
}

/// The squared distance to class k, or NaN if it overflows.
double distance_to(const Scorer& scorer, Row row, std::size_t k) {
  double distance = 0;
  const bool finite = scorer.kernels.evaluate_row(scorer.distances.map(), row.cells, row.precision,
                                                  k, 1, &distance);
  return finite ? distance : std::numeric_limits<double>::quiet_NaN();
}

Status predict_row(const Scorer& scorer, Row row, std::int32_t* out, bool* settled = nullptr) {
  if (const std::int32_t k = scorer.rejects ? -1 : screened(scorer, row); k >= 0) {
    if (settled != nullptr) *settled = true;
    *out = k;
    return Status::ok;
  }
  const Rule& rule = scorer.rule;
  if (rule.classes <= max_cost_classes) {
    auto* values = static_cast<double*>(__builtin_alloca(rule.classes * sizeof(double)));
    if (!evaluate(scorer, scorer.map, row, values)) return Status::not_finite;
    *out = decide_row(scorer, rule, values,
                      [&](std::size_t k) { return distance_to(scorer, row, k); });
    return Status::ok;
  }
  RowArgMax best;
  const auto consider = [&](double score, std::size_t k) { best.consider(score, k); };
  if (!for_each_score(scorer, scorer.map, rule, row, consider)) return Status::not_finite;
  *out = static_cast<std::int32_t>(best.index);
  return Status::ok;
}

Status log_density(const Scorer& scorer, Row row, double* out) {
  double highest = -infinity;
  double total = 0;  // of exp(score - highest)
  const auto add = [&](double score, std::size_t /*k*/) {
    if (score == -infinity) return;
    total = score > highest ? (total * std::exp(highest - score)) + 1
                            : total + std::exp(score - highest);
    highest = std::max(highest, score);
  };
  if (!for_each_score(scorer, scorer.distances.map(), scorer.density, row, add)) {
    return Status::not_finite;
  }
  *out = highest + std::log(total);
  return Status::ok;
}

/// Turns scores into log posteriors in place (log-softmax), and returns their log-sum-exp.
double normalize_logs(double* scores, std::size_t classes) {
  double* const best = std::max_element(scores, scores + classes);
  const double highest = *best;
  double others = 0;  // the sum without the best class's term, 1, so that log1p is accurate
  for (double* score = scores; score < scores + classes; ++score) {
    if (score != best) others += std::exp(*score - highest);
  }
  const double normalizer = std::log1p(others);
  for (std::size_t k = 0; k < classes; ++k) scores[k] = (scores[k] - highest) - normalizer;
  return highest + normalizer;
}

/// Turns a row's values into any output but the log density. `values` must be `out` itself, except
/// for the two-class decision function, which has a single output.
void finish_row(const Scorer& scorer, const Rule& rule, Output output, double* values,
                double* out) {
  if (output == Output::posterior) {
    scorer.kernels.normalize_row(rule, values);
  } else if (output == Output::distance) {
    for (const std::size_t k : scorer.unseen) values[k] = infinity;
  } else {
    for (std::size_t k = 0; k < rule.classes; ++k) values[k] = score_of(rule, values[k], k);
    if (output == Output::log_posterior) normalize_logs(values, rule.classes);
    if (values != out) *out = values[1] - values[0];
  }
}

/// Runs `score()`, which returns whether the row could be scored, and reports a failed allocation
/// as a status.
template <class Score>
Status status_of(const Score& score) noexcept try {
  return score() ? Status::ok : Status::not_finite;
} catch (const std::exception&) {
  return Status::no_memory;
}

template <class T>
Status predict_any_row(const Scorer& scorer, const T* x, std::int32_t* out) {
  const Status status = predict_row(scorer, row_of(x), out);
  if (status != Status::not_finite) return status;
  return status_of([&] {
    return predict_incomplete_row(scorer, row_major(x, 1, scorer.map.features), 0, out, nullptr);
  });
}

Status score_row(const Scorer& scorer, Row row, Output output, double* out) {
  const Rule& rule = scorer.rule;
  if (!scorer.gaussians->has_density() && output != Output::decision) {
    return Status::unsupported;
  }
  if ((output == Output::distance || output == Output::log_density) &&
      scorer.gaussians->coefficients)
    return Status::unsupported;
  if (output == Output::log_density) return log_density(scorer, row, out);
  std::array<double, 2> pair{};
  double* values = output == Output::decision && rule.classes == 2 ? pair.data() : out;
  const Map& map = output == Output::distance ? scorer.distances.map() : scorer.map;
  if (!evaluate(scorer, map, row, values)) return Status::not_finite;
  finish_row(scorer, rule, output, values, out);
  return Status::ok;
}

template <class T>
Status score_any_row(const Scorer& scorer, const T* x, Output output, double* out) {
  const Status status = score_row(scorer, row_of(x), output, out);
  if (status != Status::not_finite) return status;
  return status_of([&] {
    return score_incomplete_row(scorer, row_major(x, 1, scorer.map.features), 0, output, out,
                                nullptr);
  });
}

}  // namespace

// Never inlined, so that scoring a complete row does not reserve the stack space of an
// `IncompleteRow`.
__attribute__((noinline)) bool predict_incomplete_row(const Scorer& scorer, const Table& rows,
                                                      std::size_t i, std::int32_t* out,
                                                      TaskRunner* runner) {
  if (!scorer.incomplete_rows) return false;
  IncompleteRow row(scorer, rows, i, runner);
  double* values = row.log_likelihoods();
  if (!are_finite(scorer, values)) return false;
  *out = decide_row(scorer, scorer.incomplete_rows->rule, values,
                    [&](std::size_t k) { return row.distance(k); });
  return true;
}

__attribute__((noinline)) bool score_incomplete_row(const Scorer& scorer, const Table& rows,
                                                    std::size_t i, Output output, double* out,
                                                    TaskRunner* runner) {
  if (!scorer.incomplete_rows) return false;
  IncompleteRow row(scorer, rows, i, runner);
  const std::size_t classes = scorer.rule.classes;
  double* values = nullptr;
  if (output == Output::distance) {
    values = row.distances();
  } else {
    values = output == Output::log_density ? row.log_densities() : row.log_likelihoods();
  }
  if (!are_finite(scorer, values)) return false;
  if (output == Output::log_density) {
    for (std::size_t k = 0; k < classes; ++k) values[k] += scorer.decision.log_priors()[k];
    *out = normalize_logs(values, classes);
    return true;
  }
  if (output != Output::decision || classes > 2)
    values = std::copy_n(values, classes, out) - classes;
  finish_row(scorer, scorer.incomplete_rows->rule, output, values, out);
  return true;
}

bool is_screened(const Scorer& scorer, const Table& rows) noexcept {
  std::int32_t k = 0;
  bool settled = false;
  return is_one_dense_row(scorer, rows) &&
         predict_row(scorer, {rows.data, rows.precision}, &k, &settled) == Status::ok && settled;
}

std::optional<std::size_t> choose_clear_row(const Scorer& scorer, const Table& rows) noexcept {
  const Rule& rule = scorer.rule;
  if (!is_one_dense_row(scorer, rows) || !is_ranking(rule) || rule.threshold != 0 ||
      scorer.map.shape == Shape::linear) {
    return std::nullopt;
  }
  if (const std::int32_t k = screened(scorer, {rows.data, rows.precision}); k >= 0) return k;
  RowArgMax best;
  double second = -infinity;
  const auto consider = [&](double score, std::size_t k) {
    second = std::max(second, std::min(score, best.score));
    best.consider(score, k);
  };
  if (!for_each_score(scorer, scorer.map, rule, {rows.data, rows.precision}, consider)) {
    return std::nullopt;
  }
  const bool clear = best.score - second > 1e-5 * (1 + std::abs(best.score));
  return clear ? std::optional(size(best.index)) : std::nullopt;
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Status Model::predict_one(const double* x, std::int32_t* out) const noexcept {
  return predict_any_row(*scorer_, x, out);
}

Status Model::predict_one(const float* x, std::int32_t* out) const noexcept {
  return predict_any_row(*scorer_, x, out);
}

Status Model::score_one(const double* x, Output output, double* out) const noexcept {
  return score_any_row(*scorer_, x, output, out);
}

Status Model::score_one(const float* x, Output output, double* out) const noexcept {
  return score_any_row(*scorer_, x, output, out);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
