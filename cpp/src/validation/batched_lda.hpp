#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "discriminant/scan.hpp"
#include "kernels/batched.hpp"
#include "score/decision_rule.hpp"
#include "solve/calibration.hpp"
#include "support/buffer.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The score of one cross-validation, and the accuracy of the same predictions.
struct Scored {
  double score;
  double accuracy;
};

/// From each class's rows, and how many of them were predicted rightly. `Scoring::roc_auc` gives
/// the accuracy twice.
Scored scored_by_counts(Scoring scoring, const std::vector<double>& correct,
                        const std::vector<double>& rows);

/// Cross-validates LDA or the naive LDA on several problems or labellings at once, one in each SIMD
/// lane. A lane has a result only where it is sure to equal that of the ordinary fits. It has none
/// if those would drop or repair a column, lack a class or refuse a value, or if rounding could
/// change the score. One thread uses an object; the split and the options are borrowed.
class BatchedLda {
 public:
  template <class T>
  using ByLane = std::array<T, panel>;

  static std::size_t lanes();
  /// Whether it supports these options.
  static bool takes(const Options& options);
  /// The approximate memory of an object.
  static double bytes(const FoldSplit& split, const Options& options, std::size_t features);

  BatchedLda(const FoldSplit& split, const Options& options, Scoring scoring);

  /// Reads `features` columns for each lane. `folds` replace those of the split.
  void load(const ByLane<const std::size_t*>& columns, std::size_t features,
            const std::int32_t* folds, TaskRunner& runner);
  /// Fits each fold's model to the loaded rows, with a labelling for each lane.
  void fit(const ByLane<const std::int32_t*>& labels, TaskRunner& runner);
  /// Whether the ordinary fits would warn that the first lane has too few rows.
  [[nodiscard]] bool is_small_sample() const;
  /// Scores the held-out rows, or those of `target`, which is rows by features.
  void score(const double* target = nullptr);
  [[nodiscard]] std::optional<Scored> result(std::size_t lane);

  /// Fits the model of all the rows too. A lane for which that fails loses its result.
  void find_patterns();
  [[nodiscard]] double pattern(std::size_t lane, std::size_t j) const;

 private:
  /// What follows from the numbers of rows under one labelling.
  struct Design {
    /// Folds by classes, and then the totals.
    std::vector<std::size_t> counts;
    std::vector<double> totals;
    /// For each training set: the classes' rows, and its regularisation. They are empty if a
    /// training set lacks a class or has almost no degrees of freedom.
    std::vector<double> training;
    std::vector<Regularization> regularizations;
    std::optional<DecisionRule> rule;
  };

  void resize(std::size_t features);
  void plan(Design& design) const;
  void fit_fold(std::size_t fold);
  void set_rule(const FoldFit& fit, std::size_t lane);
  [[nodiscard]] Calibration calibration_of(const FoldFit& fit, std::size_t lane);
  [[nodiscard]] std::optional<double> area_under_curve(std::size_t lane);
  /// The position of a lane's value in entry i of an interleaved array.
  [[nodiscard]] std::size_t at(std::size_t i, std::size_t lane) const {
    return (i * lanes_) + lane;
  }

  const BatchedKernels& kernels_;
  const FoldSplit& split_;
  const Options& options_;
  Scoring scoring_;
  std::size_t lanes_;
  LdaBatch batch_;
  BatchScores scores_{};
  std::vector<std::size_t> order_;  // the rows, sorted by fold
  std::vector<std::size_t> starts_;
  std::vector<bool> was_fitted_;  // for each fold, since the last `load`

  ByLane<Design> own_designs_;
  ByLane<const Design*> designs_{};  // lanes with one labelling share theirs
  ByLane<bool> is_fitted_{};
  ByLane<double> errors_{};  // the largest bound of any fold

  Buffer values_, members_, workspace_, inverse_roots_, mean_products_, rules_, correct_,
      decisions_, patterns_;
  // Scratch space.
  std::vector<std::size_t> columns_, counts_;
  std::vector<char> cells_;
  std::vector<double> constants_, sorted_;
  std::vector<RankedClass> ranked_;
};

}  // namespace discriminant::detail
