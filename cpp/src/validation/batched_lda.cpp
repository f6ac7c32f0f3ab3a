// Gives the batched kernels their rows, and applies the ordinary fit's rules to each lane.

#include "validation/batched_lda.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solve/diagnostics.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {

// The recalls are added as one fraction, whose terms are exact in all but huge problems. Equal
// scores then have equal bits, which matters to whoever counts the shuffles that reach a score.
Scored scored_by_counts(Scoring scoring, const std::vector<double>& correct,
                        const std::vector<double>& rows) {
  const double accuracy = std::accumulate(correct.begin(), correct.end(), 0.0) /
                          std::accumulate(rows.begin(), rows.end(), 0.0);
  if (scoring != Scoring::balanced_accuracy) return {accuracy, accuracy};
  double numerator = 0;
  double denominator = 1;
  double classes = 0;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (rows[k] == 0) continue;
    if (denominator > 1e100) numerator /= std::exchange(denominator, 1.0);
    numerator = (numerator * rows[k]) + (correct[k] * denominator);
    denominator *= rows[k];
    ++classes;
  }
  return {numerator / (denominator * classes), accuracy};
}

std::size_t BatchedLda::lanes() { return batched_kernels().lanes; }

bool BatchedLda::takes(const Options& options) {
  const Decision& decision = options.decision;
  return (options.kind == Kind::lda || options.kind == Kind::naive_lda) && !options.robust &&
         !decision.costs && !decision.rejects();
}

double BatchedLda::bytes(const FoldSplit& split, const Options& options, std::size_t features) {
  const auto d = static_cast<double>(features);
  const auto classes = static_cast<double>(split.classes.count);
  const double each_fold = d * ((is_diagonal(options.kind) ? 0 : d) + (2 * classes) + 2);
  const double entries = (static_cast<double>(split.rows.rows) * (d + classes + 2)) +
                         (static_cast<double>(split.folds.count + 3) * each_fold) +
                         (3 * classes * classes);
  return entries * static_cast<double>(lanes() * sizeof(double));
}

BatchedLda::BatchedLda(const FoldSplit& split, const Options& options, Scoring scoring)
    : kernels_(batched_kernels()),
      split_(split),
      options_(options),
      scoring_(scoring),
      lanes_(kernels_.lanes),
      batch_{},
      order_(split.rows.rows),
      starts_(split.folds.count + 2),
      members_(at(split.classes.count * split.rows.rows, 0)),
      inverse_roots_(at(split.classes.count, 0)),
      mean_products_(at(split.classes.count * split.classes.count, 0)),
      rules_(at((split.folds.count + 1) * (split.classes.count + 1), 0)),
      correct_(inverse_roots_.size()),
      decisions_(at(split.rows.rows, 0)),
      constants_(split.classes.count),
      ranked_(split.classes.count) {
  batch_.classes = split.classes.count;
  batch_.folds = split.folds.count;
  batch_.starts = starts_.data();
  batch_.diagonal = is_diagonal(options.kind);
  batch_.diagonal_target = options.diagonal_target;
  batch_.epsilon = epsilon_of(split.rows);
  for (const double epsilon : split.epsilons) batch_.epsilon = std::max(batch_.epsilon, epsilon);
  batch_.members = members_.data();
  scores_ = {rules_.data(), nullptr, order_.data(), correct_.data(), decisions_.data(), {}};
}

void BatchedLda::resize(std::size_t features) {
  batch_.features = features;
  batch_.stride = row_stride(at(features, 0)) / lanes_;
  values_.resize(at(order_.size() * batch_.stride, 0));
  batch_.values = values_.data();
  batch_.workspace = nullptr;
  workspace_.assign(at(kernels_.workspace_entries(batch_), 0), 0);
  batch_.workspace = workspace_.data();
  patterns_.resize(at(features, 0));
  columns_.resize(at(features, 0));
  for (Design& design : own_designs_) design.counts.clear();
}

void BatchedLda::load(const ByLane<const std::size_t*>& columns, std::size_t features,
                      const std::int32_t* folds, TaskRunner& runner) {
  std::fill(starts_.begin(), starts_.end(), 0);
  for (std::size_t i = 0; i < order_.size(); ++i) ++starts_[size(folds[i]) + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::size_t i = 0; i < order_.size(); ++i) order_[starts_[size(folds[i]) + 1]++] = i;

  if (features != batch_.features) resize(features);
  for (std::size_t j = 0; j < features; ++j) {
    for (std::size_t lane = 0; lane < lanes_; ++lane) columns_[at(j, lane)] = columns[lane][j];
  }
  for (std::size_t i = 0; i < order_.size(); ++i) {
    if (i % 4096 == 4095) runner.checkpoint();
    read_columns(split_.rows, order_[i], columns_.data(), columns_.size(), cells_,
                 &values_[at(i * batch_.stride, 0)]);
  }
  kernels_.gather(batch_);
  was_fitted_.assign(batch_.folds + 1, false);
}

void BatchedLda::plan(Design& design) const {
  const std::size_t classes = batch_.classes;
  design.totals.assign(design.counts.end() - index(classes), design.counts.end());
  design.training.clear();
  design.regularizations.clear();
  design.rule.reset();
  std::vector<double> rows(classes);
  for (std::size_t fold = 0; fold <= batch_.folds; ++fold) {
    for (std::size_t k = 0; k < classes; ++k) {
      const std::size_t held_out = fold < batch_.folds ? design.counts[(fold * classes) + k] : 0;
      rows[k] = design.totals[k] - static_cast<double>(held_out);
      if (rows[k] == 0) return;
    }
    const Regularization own(options_, {rows, rows, options_},
                             static_cast<double>(batch_.features));
    if (own.variance_blend() > 0 || !own.sample().has_replicates()) return;
    design.training.insert(design.training.end(), rows.begin(), rows.end());
    design.regularizations.push_back(own);
  }
  // Every fold's model has the priors of all the rows.
  design.rule.emplace(options_.decision,
                      Parameters{options_.kind, batch_.features, design.totals, {}, {}, {}, {}});
}

void BatchedLda::fit(const ByLane<const std::int32_t*>& labels, TaskRunner& runner) {
  const std::size_t classes = batch_.classes;
  const std::size_t rows = order_.size();
  std::fill(members_.begin(), members_.end(), 0);
  for (std::size_t lane = 0, end = 0; lane < lanes_; lane = end) {
    while (end < lanes_ && labels[end] == labels[lane]) ++end;
    counts_.assign((batch_.folds + 1) * classes, 0);
    for (std::size_t fold = 0; fold < batch_.folds; ++fold) {
      for (std::size_t i = starts_[fold]; i < starts_[fold + 1]; ++i) {
        const std::size_t k = size(labels[lane][order_[i]]);
        for (std::size_t own = lane; own < end; ++own) members_[at((k * rows) + i, own)] = 1;
        ++counts_[(fold * classes) + k];
      }
      for (std::size_t k = 0; k < classes; ++k)
        counts_[(batch_.folds * classes) + k] += counts_[(fold * classes) + k];
    }
    Design& design = own_designs_[lane];
    if (design.counts != counts_) {
      design.counts = counts_;
      plan(design);
    }
    for (std::size_t own = lane; own < end; ++own) {
      designs_[own] = &design;
      is_fitted_[own] = design.rule.has_value();
      errors_[own] = 0;
    }
  }
  kernels_.sum_classes(batch_);
  for (std::size_t fold = 0; fold < batch_.folds; ++fold) {
    if (batch_.features > 64) runner.checkpoint();
    fit_fold(fold);
  }
}

bool BatchedLda::is_small_sample() const {
  const std::vector<Regularization>& all = designs_[0]->regularizations;
  return std::any_of(all.begin(), all.end(), [&](const Regularization& own) {
    return is_too_small_for_textbook(own.sample(), options_, batch_.features);
  });
}

void BatchedLda::fit_fold(std::size_t fold) {
  const std::size_t classes = batch_.classes;
  // The degrees of freedom, and so the rule for the shrinkage, are those of every lane.
  const Regularization* shared = nullptr;
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    if (!is_fitted_[lane]) continue;
    shared = &designs_[lane]->regularizations[fold];
    for (std::size_t k = 0; k < classes; ++k)
      inverse_roots_[at(k, lane)] = 1 / std::sqrt(designs_[lane]->training[(fold * classes) + k]);
  }
  if (shared == nullptr) return;
  const Shrinkage shrinkage = shared->pooled_shrinkage();
  FoldFit fit{};
  fit.fold = fold;
  fit.divisor = covariance_weights(options_, 0, shared->sample().rows, classes).pooled_divisor;
  fit.inverse_roots = inverse_roots_.data();
  fit.shrinks = !shrinkage.is_zero();
  fit.is_first = !was_fitted_[fold];
  fit.mean_products = mean_products_.data();
  was_fitted_[fold] = true;
  kernels_.estimate(batch_, fit);
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    fit.intensity[lane] = shrinkage.intensity(
        [&] { return Correlations{shared->columns(), fit.correlations[lane], {}}; });
  }
  kernels_.solve(batch_, fit);
  for (std::size_t lane = 0; lane < lanes_; ++lane) {
    // This product bounds the condition number.
    is_fitted_[lane] =
        is_fitted_[lane] && fit.inflation[lane] * shared->columns() < condition_limit;
    if (is_fitted_[lane]) set_rule(fit, lane);
  }
}

Calibration BatchedLda::calibration_of(const FoldFit& fit, std::size_t lane) {
  const Regularization& regularization = designs_[lane]->regularizations[fit.fold];
  if (!regularization.has_offsets()) return {};
  const std::size_t classes = batch_.classes;
  const auto product = [&](std::size_t j, std::size_t k) {
    return mean_products_[at((j * classes) + k, lane)];
  };
  // The products of the means about their own centre follow by double centring.
  std::vector<double>& averages = constants_;
  double overall = 0;
  for (std::size_t j = 0; j < classes; ++j) {
    averages[j] = 0;
    for (std::size_t k = 0; k < classes; ++k) averages[j] += product(j, k);
    overall += averages[j] /= static_cast<double>(classes);
    ranked_[j].second = j;
  }
  overall /= static_cast<double>(classes);
  const MeanSeparation separation = mean_separation(ranked_, [&](std::size_t j, std::size_t k) {
    return product(j, k) - averages[j] - averages[k] + overall;
  });
  const double a = fit.intensity[lane];
  const double trace = a > nearly_diagonal
                           ? fit.variance_trace[lane]
                           : (regularization.columns() - (a * fit.target_trace[lane])) / (1 - a);
  return calibrate(regularization, a, trace, separation);
}

void BatchedLda::set_rule(const FoldFit& fit, std::size_t lane) {
  const Design& design = *designs_[lane];
  if (!design.rule) return;
  const std::size_t classes = batch_.classes;
  const Regularization& regularization = design.regularizations[fit.fold];
  const Calibration calibration = calibration_of(fit, lane);
  double terms = 0;  // the size of what a score adds up, for a row at a distance of 1
  for (std::size_t k = 0; k < classes; ++k) {
    const double squared_length = std::abs(mean_products_[at(k * (classes + 1), lane)]);
    const double offset =
        offset_of(regularization, calibration, design.training[(fit.fold * classes) + k]);
    constants_[k] = offset - (squared_length / 2);
    terms = std::max(terms, 1e-3 + std::sqrt(squared_length) + squared_length + offset);
  }
  const Rule rule =
      design.rule->for_scores(1, constants_, calibration.temperature, design.rule->log_priors());
  double* out = &rules_[at(fit.fold * (classes + 1), lane)];
  double error = 1e-14 * fit.inflation[lane] * regularization.columns() * rule.scale * terms;
  out[0] = rule.scale;
  for (std::size_t k = 1; k < classes; ++k) {
    out[at(k, 0)] = constants_[k] - constants_[0] - rule.threshold;
    error += 1e-15 * (std::abs(constants_[k]) + std::abs(constants_[0]));
  }
  out[at(classes, 0)] = error;
  errors_[lane] = std::max(errors_[lane], error);
}

void BatchedLda::score(const double* target) {
  scores_.target = target;
  kernels_.score(batch_, scores_);
}

// The Mann-Whitney count. It is empty if rounding could reorder rows of different classes.
std::optional<double> BatchedLda::area_under_curve(std::size_t lane) {
  const std::size_t rows = order_.size();
  const auto negatives = static_cast<std::size_t>(designs_[lane]->totals[0]);
  sorted_.resize(rows);
  std::array<std::size_t, 2> next = {0, negatives};
  for (std::size_t i = 0; i < rows; ++i)
    sorted_[next[members_[at(i, lane)] == 0 ? 1 : 0]++] = decisions_[at(i, lane)];
  std::sort(sorted_.begin(), sorted_.begin() + index(negatives));
  std::sort(sorted_.begin() + index(negatives), sorted_.end());
  std::size_t below = 0;
  std::size_t pairs = 0;
  for (std::size_t i = negatives; i < rows; ++i) {
    const double error = 2 * errors_[lane] * (1 + std::abs(sorted_[i]));
    while (below < negatives && sorted_[below] < sorted_[i] - error) ++below;
    if (below < negatives && sorted_[below] <= sorted_[i] + error) return std::nullopt;
    pairs += below;
  }
  return static_cast<double>(pairs) / static_cast<double>(negatives * (rows - negatives));
}

std::optional<Scored> BatchedLda::result(std::size_t lane) {
  if (!is_fitted_[lane] || scores_.is_certain[lane] == 0) return std::nullopt;
  std::vector<double>& correct = constants_;
  for (std::size_t k = 0; k < correct.size(); ++k) correct[k] = correct_[at(k, lane)];
  const Scored scored = scored_by_counts(scoring_, correct, designs_[lane]->totals);
  if (scoring_ != Scoring::roc_auc) return scored;
  const std::optional<double> area = area_under_curve(lane);
  return area ? std::optional(Scored{*area, scored.accuracy}) : std::nullopt;
}

void BatchedLda::find_patterns() {
  fit_fold(batch_.folds);
  kernels_.pattern(batch_, decisions_.data(), patterns_.data());
}

double BatchedLda::pattern(std::size_t lane, std::size_t j) const {
  const double scale = rules_[at(batch_.folds * (batch_.classes + 1), lane)];
  return scale * patterns_[at(j, lane)] / static_cast<double>(order_.size() - 1);
}

}  // namespace discriminant::detail
