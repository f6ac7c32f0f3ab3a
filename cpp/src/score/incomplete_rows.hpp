#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "gaussian/gaussians.hpp"
#include "gaussian/missing_values.hpp"
#include "score/decision_rule.hpp"

namespace discriminant::detail {

/// One of a model's covariances, factored on the observed columns of one pattern of missing values.
struct Marginal {
  std::vector<std::size_t> missing;
  /// Whether `linear` was asked for.
  bool wants_linear = false;
  /// Empty if the covariance is not positive definite on those columns.
  std::optional<Whitener> whitener;

  // The next two are set only for a shared low-rank covariance, and are left empty where they would
  // cancel badly. Both have a column for each class's mean minus the centre.

  /// `Woodbury::stack` of those columns.
  MatrixXd mean_stacks;
  /// The coefficients of the linear scores, and minus twice their offsets.
  Solved linear;
};

/// Computes marginals and caches the latest few, since rows often lack the same columns. No result
/// depends on what is cached. It is thread-safe. The `Gaussians` must outlive it.
class MarginalCache {
 public:
  MarginalCache(const Gaussians& gaussians, const VectorXd& centre, TaskRunner& runner);

  /// The marginal of covariance i without these columns.
  std::shared_ptr<const Marginal> find(std::size_t i, MissingColumns missing_columns,
                                       bool wants_linear, TaskRunner& runner) const;

 private:
  struct Kept {
    std::deque<std::shared_ptr<const Marginal>> marginals;
    /// `Woodbury::gram`, once a row has needed it.
    std::shared_ptr<const MatrixXd> gram;
  };

  template <class Use>
  void with_kept(std::size_t i, const Use& use) const;
  std::optional<Whitener> factor(std::size_t i, const std::vector<std::size_t>& missing,
                                 TaskRunner& runner) const;
  void add_means(Marginal& marginal, const Whitener& whitener, TaskRunner& runner) const;

  const Gaussians& gaussians_;
  std::size_t capacity_;  // marginals cached per covariance
  // For a shared covariance of low rank: the class means less the centre, and their
  // `Woodbury::row_products`.
  MatrixXd means_;
  MatrixXd mean_products_;
  mutable std::mutex mutex_;
  mutable std::vector<Kept> kept_;
};

/// A dropped column as a linear function of kept ones: the sum of these terms is 0, with each value
/// taken about the layout's centre. If a row lacks just one of them, the others give it.
struct Relation {
  struct Term {
    std::size_t column;
    double coefficient;
    bool is_solvable;  ///< whether its part in the sum is large enough to be solved for
  };
  std::vector<Term> terms;
};

/// What a model precomputes to score rows with missing values. It refers to its arguments.
struct IncompleteRowLayout {
  IncompleteRowLayout(const Gaussians& gaussians, const DecisionRule& decision, TaskRunner& runner);
  IncompleteRowLayout(const IncompleteRowLayout&) = delete;
  IncompleteRowLayout& operator=(const IncompleteRowLayout&) = delete;
  ~IncompleteRowLayout() = default;

  /// The precision matrix of each covariance; empty in the low-rank form.
  std::vector<InverseCovariance> inverses;
  /// For the rows that `inverses` cannot score: in the low-rank form, with very many missing
  /// values, or where P_MM is ill-conditioned.
  MarginalCache marginals;
  Buffer centre;
  std::vector<Relation> relations;
  /// A shared covariance's linear scores about the centre. Each feature has a padded row of
  /// coefficients, and the last row holds the offsets.
  Buffer linear;
  /// As `Scorer::cancellation`, and infinite without linear scores.
  double cancellation = std::numeric_limits<double>::infinity();
  std::vector<double> constants;
  /// The decision rule, for values that are log likelihoods.
  Rule rule;
};

struct Scorer;

/// Scores one row under the marginal distribution of its observed (not NaN) values. The scorer must
/// have an `IncompleteRowLayout`. Scratch space is on the stack while that suffices. The results
/// may overflow, so the caller must check them.
class IncompleteRow {
 public:
  /// Without a runner, long work is done on this thread and cannot be interrupted.
  IncompleteRow(const Scorer& scorer, const Table& rows, std::size_t i, TaskRunner* runner);
  IncompleteRow(const IncompleteRow&) = delete;
  IncompleteRow& operator=(const IncompleteRow&) = delete;
  ~IncompleteRow() = default;

  // The next three return a value for each class, in space that the next call overwrites.

  /// Up to a term common to all classes. It must be the first call on this object.
  double* log_likelihoods();
  double* log_densities();
  double* distances();

  double distance(std::size_t k);
  /// The row minus the layout's centre, with each missing value imputed by its conditional mean
  /// under the mixture of the classes. Only for a shared covariance. Null if the scores overflow.
  const double* expected();

 private:
  double* take(std::size_t count) {
    count = padded(count);
    if (taken_ + count > stack_.size()) return take_from_heap(count);
    return stack_.data() + std::exchange(taken_, taken_ + count);
  }
  double* take_from_heap(std::size_t count);
  void recover_from_relations(double* cells) const;
  void centre_on(const double* centre, const double* remainder);
  TaskRunner& runner();
  /// Factors class k's covariance for this row's observed columns, unless that is already done.
  void factor(std::size_t k, bool wants_linear = false);
  /// The squared distance from `marginal_`, when `residuals_` are centred on class k's mean.
  double marginal_distance(std::size_t k);
  /// These two write linear scores to `values_`. They return false instead if those would cancel
  /// badly, or cost more than distances.
  bool score_linearly();
  bool score_linearly_in_low_rank();

  const Scorer& scorer_;
  const Gaussians& gaussians_;
  const IncompleteRowLayout& layout_;
  std::size_t features_;
  std::size_t classes_;
  const Table& rows_;
  std::size_t position_;  // the row's index in `rows_`
  TaskRunner* runner_;
  std::optional<TaskRunner> own_runner_;

  alignas(64) std::array<double, 4096> stack_;
  std::size_t taken_ = 0;
  std::vector<Buffer> heap_;

  Table row_;  // the row as contiguous doubles
  double* residuals_;
  double* values_;
  double* block_space_ = nullptr;
  MissingColumns missing_;
  std::optional<std::size_t> factored_;
  // One of these two holds the factorisation for covariance `factored_`.
  std::optional<MissingBlock> block_;
  std::shared_ptr<const Marginal> marginal_;
  VectorXd stack_about_centre_;  // cached, if the marginal has `mean_stacks`
};

}  // namespace discriminant::detail
