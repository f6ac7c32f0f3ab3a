#include "score/incomplete_rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <thread>
#include <utility>

#include "score/scorer.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// As many patterns of missing values as fit in 64 MiB, from 1 to 8.
std::size_t patterns_kept(const Gaussians& gaussians) {
  double bytes = 0;
  for (const Whitener& whitener : gaussians.whiteners) {
    const std::size_t rank = whitener.woodbury() != nullptr ? size(whitener.woodbury()->rank()) : 0;
    const std::size_t entries = (2 * whitener.matrix().size()) + (rank * rank / 2);
    bytes += static_cast<double>(entries * sizeof(double));
  }
  bytes += static_cast<double>(gaussians.parameters.means.size() * sizeof(double));
  return static_cast<std::size_t>(std::clamp(0x1p26 / bytes, 1.0, 8.0));
}

/// The regressions of the dropped columns that vary on the kept ones, where those are exact.
std::vector<Relation> relations_of(const Gaussians& gaussians, TaskRunner& runner) {
  std::vector<Relation> relations;
  if (gaussians.parameters.dropped.empty() || gaussians.structure().diagonal()) return relations;
  const CovarianceView covariance = gaussians.covariance(0);
  const VectorXd deviations = covariance.variances().cwiseSqrt();
  for (const std::size_t j : gaussians.parameters.dropped) {
    const double deviation = deviations[index(j)];
    if (!(deviation > 0)) continue;
    runner.checkpoint();
    const auto [slopes, explained] =
        gaussians.whitener(0).solve(covariance.column(index(j), runner), runner);
    if (!(explained[0] > (1 - 1e-4) * deviation * deviation)) continue;
    Relation& relation = relations.emplace_back(Relation{{{j, -1, false}}});
    for (Index i = 0; i < slopes.rows(); ++i) {
      const double part = std::abs(slopes(i, 0)) * deviations[i] / deviation;
      if (part > 1e-6) relation.terms.push_back({size(i), slopes(i, 0), part > 1e-2});
    }
  }
  return relations;
}

}  // namespace

MarginalCache::MarginalCache(const Gaussians& gaussians, const VectorXd& centre, TaskRunner& runner)
    : gaussians_(gaussians), capacity_(patterns_kept(gaussians)) {
  const Woodbury* woodbury = gaussians.whitener(0).woodbury();
  if (woodbury == nullptr || gaussians.structure().per_class) return;
  // Subtracting a mean's stack from a row's has a relative error in proportion to the mean's
  // distance from the centre, in standard deviations.
  constexpr double max_deviations = 1e6;
  MatrixXd means = gaussians.means_about(centre);
  if (!((gaussians.whitener(0).root_precisions().asDiagonal() * means).norm() <= max_deviations))
    return;
  means_ = std::move(means);
  mean_products_ = woodbury->row_products(means_, runner);
}

// Calls `use` with the cache of covariance i, under the lock. It skips the call if the lock stays
// busy, because a fork may have left it held for ever.
template <class Use>
void MarginalCache::with_kept(std::size_t i, const Use& use) const {
  std::unique_lock lock(mutex_, std::defer_lock);
  for (int tries = 0; !lock.try_lock(); ++tries) {
    if (tries == 100) return;
    std::this_thread::yield();
  }
  kept_.resize(gaussians_.whiteners.size());
  use(kept_[i]);
}

std::shared_ptr<const Marginal> MarginalCache::find(std::size_t i, MissingColumns missing_columns,
                                                    bool wants_linear, TaskRunner& runner) const {
  const std::uint32_t* end = missing_columns.columns + missing_columns.count;
  std::shared_ptr<const Marginal> found;
  with_kept(i, [&](const Kept& kept) {
    for (const auto& known : kept.marginals) {
      if (std::equal(missing_columns.columns, end, known->missing.begin(), known->missing.end()) &&
          (known->wants_linear || !wants_linear)) {
        found = known;
      }
    }
  });
  if (found) return found;

  auto made = std::make_shared<Marginal>();
  made->missing.assign(missing_columns.columns, end);
  made->wants_linear = wants_linear;
  made->whitener = factor(i, made->missing, runner);
  if (const auto& whitener = made->whitener; whitener && means_.size() > 0)
    add_means(*made, *whitener, runner);
  with_kept(i, [&](Kept& kept) {
    kept.marginals.push_back(made);
    if (kept.marginals.size() > capacity_) kept.marginals.pop_front();
  });
  return made;
}

std::optional<Whitener> MarginalCache::factor(std::size_t i,
                                              const std::vector<std::size_t>& missing,
                                              TaskRunner& runner) const {
  const Woodbury* whole = gaussians_.whiteners[i].woodbury();
  if (whole == nullptr) {
    const std::vector<std::size_t>& dropped = gaussians_.parameters.dropped;
    std::vector<std::size_t> left_out(dropped.size() + missing.size());
    std::merge(dropped.begin(), dropped.end(), missing.begin(), missing.end(), left_out.begin());
    return Whitener::of(gaussians_.covariance(i), left_out, runner);
  }
  const auto whole_gram = [&] {
    std::shared_ptr<const MatrixXd> gram;
    with_kept(i, [&](const Kept& kept) { gram = kept.gram; });
    if (!gram) gram = std::make_shared<const MatrixXd>(whole->gram(runner));
    with_kept(i, [&](Kept& kept) { kept.gram = gram; });
    return *gram;
  };
  return Whitener::of(whole->without(missing, gaussians_.low_ranks[i], whole_gram, runner));
}

void MarginalCache::add_means(Marginal& marginal, const Whitener& whitener,
                              TaskRunner& runner) const {
  const Woodbury& whole = *gaussians_.whitener(0).woodbury();
  const MatrixXd products = mean_products_ - whole.row_products(means_, marginal.missing, runner);
  marginal.mean_stacks = whitener.woodbury()->stack(means_, products, runner);
  if (!marginal.wants_linear) return;
  constexpr double max_cancellation = 1e6;
  Solved linear = whitener.solve(means_, runner);
  if (linear.columns.cwiseProduct(means_).cwiseAbs().colwise().sum().maxCoeff() <= max_cancellation)
    marginal.linear = std::move(linear);
}

IncompleteRowLayout::IncompleteRowLayout(const Gaussians& gaussians, const DecisionRule& decision,
                                         TaskRunner& runner)
    : marginals(gaussians, gaussians.centre(decision.priors()), runner),
      centre(padded(gaussians.parameters.features)),
      relations(relations_of(gaussians, runner)),
      constants(decision.priors().size()),
      rule(decision.for_scores(1, constants)) {
  const VectorXd middle = gaussians.centre(decision.priors());
  std::copy(middle.begin(), middle.end(), centre.begin());
  if (gaussians.is_low_rank()) return;
  const Structure structure = gaussians.structure();
  inverses.reserve(gaussians.whiteners.size());
  for (const Whitener& whitener : gaussians.whiteners)
    inverses.emplace_back(whitener, structure.form, runner);
  if (structure.per_class) return;

  const MatrixXd means = gaussians.means_about(middle);
  const Solved solved = gaussians.whitener(0).solve(means, runner);
  const std::size_t stride = padded(rule.classes);
  linear.resize((size(means.rows()) + 1) * stride);
  cancellation = 0;
  for (Index k = 0; k < means.cols(); ++k) {
    double terms = 0;
    for (Index j = 0; j < means.rows(); ++j) {
      linear[(size(j) * stride) + size(k)] = solved.columns(j, k);
      terms += std::abs(solved.columns(j, k) * means(j, k));
    }
    linear[(size(means.rows()) * stride) + size(k)] = -solved.squared_lengths[k] / 2;
    cancellation = std::max(terms, cancellation);
  }
}

// NOLINTNEXTLINE(*-member-init): the stack is written before it is read
IncompleteRow::IncompleteRow(const Scorer& scorer, const Table& rows, std::size_t i,
                             TaskRunner* runner)
    : scorer_(scorer),
      gaussians_(*scorer.gaussians),
      layout_(*scorer.incomplete_rows),
      features_(rows.columns),
      classes_(scorer.rule.classes),
      rows_(rows),
      position_(i),
      runner_(runner),
      row_(slice(rows, i, 1)),
      residuals_(take(features_)),
      values_(take(classes_)) {
  if (row_.precision != Precision::float64 || row_.column_stride != sizeof(double) ||
      !layout_.relations.empty()) {
    double* cells = take(features_);
    Lookahead nothing;
    scorer.kernels.copy_rows(row_, cells, features_, nothing);
    recover_from_relations(cells);
    row_ = row_major(cells, 1, features_);
  }
  auto* columns = reinterpret_cast<std::uint32_t*>(take((features_ + 1) / 2));
  std::uninitialized_default_construct_n(columns, features_);
  missing_ = centre_and_find_missing(row_.data, layout_.centre.data(),
                                     gaussians_.whitener(0).root_precisions(), residuals_, columns);
}

void IncompleteRow::recover_from_relations(double* cells) const {
  for (bool recovered = true; std::exchange(recovered, false);) {
    for (const Relation& relation : layout_.relations) {
      const Relation::Term* unknown = nullptr;
      std::size_t missing = 0;
      double sum = 0;
      for (const Relation::Term& term : relation.terms) {
        const double value = cells[term.column] - layout_.centre[term.column];
        if (std::isnan(value)) {
          unknown = &term;
          ++missing;
        } else {
          sum += term.coefficient * value;
        }
      }
      if (missing != 1 || !unknown->is_solvable || !std::isfinite(sum)) continue;
      cells[unknown->column] = layout_.centre[unknown->column] - (sum / unknown->coefficient);
      recovered = true;
    }
  }
}

double* IncompleteRow::take_from_heap(std::size_t count) {
  return heap_.emplace_back(count).data();
}

void IncompleteRow::centre_on(const double* centre, const double* remainder) {
  using Cells = Eigen::Map<const Eigen::ArrayXd>;
  const Index d = index(features_);
  auto r = Eigen::ArrayXd::Map(residuals_, d);
  std::memcpy(residuals_, row_.data, features_ * sizeof(double));  // the row may be unaligned
  r = (r - Cells(centre, d)) - Cells(remainder, d);
  for (std::size_t a = 0; a < missing_.count; ++a) residuals_[missing_.columns[a]] = 0;
  for (const std::size_t j : gaussians_.parameters.dropped) {
    if (std::isnan(residuals_[j])) residuals_[j] = 0;
  }
}

TaskRunner& IncompleteRow::runner() {
  static const Execution one_thread{1, {}};
  if (runner_ == nullptr) runner_ = &own_runner_.emplace(one_thread);
  return *runner_;
}

void IncompleteRow::factor(std::size_t k, bool wants_linear) {
  const Structure structure = gaussians_.structure();
  const std::size_t i = structure.index_of(k);
  if (std::exchange(factored_, i) == i) return;
  // With very many missing columns, factoring the covariance of the observed ones is faster than
  // factoring P_MM.
  const bool few =
      structure.diagonal() || missing_.count <= std::max<std::size_t>(256, features_ / 2);
  if (few && !layout_.inverses.empty()) {
    if (block_space_ == nullptr)
      block_space_ = take(MissingBlock::scratch_size(missing_.count, structure.form));
    if (block_.emplace(layout_.inverses[i], missing_, block_space_).min_pivot() > 1e-9) return;
  }
  block_.reset();
  marginal_ = layout_.marginals.find(i, missing_, wants_linear, runner());
}

double IncompleteRow::marginal_distance(std::size_t k) {
  const std::optional<Whitener>& whitener = marginal_->whitener;
  if (!whitener) return std::numeric_limits<double>::quiet_NaN();
  const auto r = MatrixXd::Map(residuals_, index(features_), 1);
  const Woodbury* woodbury = whitener->woodbury();
  if (woodbury == nullptr) return whitener->apply(r, runner()).squaredNorm();
  const MatrixXd& means = marginal_->mean_stacks;
  if (means.size() == 0) return woodbury->squared_length(residuals_, woodbury->stack(r, runner()));
  // The stack is linear in the residuals, so one pass over V serves all classes.
  if (stack_about_centre_.size() == 0)
    stack_about_centre_ = woodbury->stack(r, runner()) + means.col(index(k));
  return woodbury->squared_length(residuals_, stack_about_centre_ - means.col(index(k)));
}

double IncompleteRow::distance(std::size_t k) {
  factor(k);
  const Parameters& parameters = gaussians_.parameters;
  centre_on(&parameters.means[k * features_], &parameters.mean_remainders[k * features_]);
  if (!block_) return marginal_distance(k);
  block_->fill(residuals_);
  return layout_.inverses[gaussians_.structure().index_of(k)].squared_length(residuals_);
}

double* IncompleteRow::distances() {
  for (std::size_t k = 0; k < classes_; ++k) values_[k] = distance(k);
  return values_;
}

double* IncompleteRow::log_densities() {
  const std::size_t observed = gaussians_.rank() - missing_.count;
  double constant = 0;  // exactly 0 if nothing is observed, so that equal priors stay tied
  for (std::size_t k = 0; k < classes_; ++k) {
    const double length = distance(k);
    if (observed > 0 && (k == 0 || gaussians_.structure().per_class)) {
      constant = static_cast<double>(observed) * log_two_pi;
      if (block_) constant += block_->observed_log_determinant();
      if (!block_ && marginal_->whitener) constant += marginal_->whitener->log_determinant();
    }
    values_[k] = -(length + constant) / 2;
  }
  return values_;
}

double* IncompleteRow::log_likelihoods() {
  if (!score_linearly()) log_densities();
  // As in `Model::marginal`, the offsets shrink with the columns.
  const std::vector<double>& offsets = gaussians_.parameters.calibration.offsets;
  const auto observed = static_cast<double>(gaussians_.rank() - missing_.count);
  for (std::size_t k = 0; observed > 0 && k < offsets.size(); ++k)
    values_[k] += offsets[k] * observed / static_cast<double>(gaussians_.rank());
  return values_;
}

bool IncompleteRow::score_linearly() {
  constexpr double max_cancellation = 1e6;
  if (missing_.count == gaussians_.rank() || gaussians_.structure().per_class) return false;
  if (gaussians_.is_low_rank()) return score_linearly_in_low_rank();
  if (!(layout_.cancellation <= max_cancellation)) return false;
  factor(0);
  if (!block_) return false;
  MissingBlock& block = *block_;
  if (std::max(layout_.cancellation, 100.0) > max_cancellation * block.min_pivot()) return false;
  double* scratch = take(gaussians_.structure().diagonal() ? 0 : missing_.count * (panel + 1));
  block.score(residuals_, layout_.linear.data(), classes_, scratch, values_);
  return true;
}

// The linear coefficients for a pattern of missing columns cost two passes over V per class, and
// then save one pass per row. So with many classes they are used only if the previous row lacks
// these columns too. That depends on the table alone, so the result does not depend on the thread
// count.
bool IncompleteRow::score_linearly_in_low_rank() {
  constexpr std::size_t few_classes = 4;
  const auto was_missing = [&](std::uint32_t j) {
    return std::isnan(value_at(rows_, position_ - 1, j));
  };
  const bool repeats = position_ > 0 && std::all_of(missing_.columns,
                                                    missing_.columns + missing_.count, was_missing);
  if (classes_ > few_classes && !repeats) return false;
  factor(0, true);
  const auto& [coefficients, squared_lengths] = marginal_->linear;
  if (coefficients.size() == 0) return false;
  for (Index k = 0; k < coefficients.cols(); ++k) {
    values_[k] = coefficients.col(k).dot(VectorXd::Map(residuals_, coefficients.rows())) -
                 (squared_lengths[k] / 2);
  }
  return true;
}

// The conditional mean of the missing values is linear in the class mean, so the class means can be
// averaged under the posteriors first.
const double* IncompleteRow::expected() {
  const Rule untempered{classes_,        1, scorer_.decision.log_priors().data(),
                        Choice::highest, 0, nullptr};
  scorer_.kernels.normalize_row(untempered, log_likelihoods());
  const Parameters& parameters = gaussians_.parameters;
  double* mean = take(features_);
  for (std::size_t j = 0; j < features_; ++j) {
    mean[j] = 0;
    for (std::size_t k = 0, i = j; k < classes_; ++k, i += features_) {
      mean[j] +=
          values_[k] * ((parameters.means[i] - layout_.centre[j]) + parameters.mean_remainders[i]);
    }
  }
  centre_on(layout_.centre.data(), mean);
  factor(0);
  if (block_) {
    block_->fill(residuals_);
  } else if (const std::optional<Whitener>& whitener = marginal_->whitener) {
    const Solved solved = whitener->solve(MatrixXd::Map(residuals_, index(features_), 1), runner());
    const VectorXd filled = gaussians_.covariance(0).times(solved.columns, runner());
    for (std::size_t a = 0; a < missing_.count; ++a)
      residuals_[missing_.columns[a]] = filled[missing_.columns[a]];
  }
  for (std::size_t j = 0; j < features_; ++j) residuals_[j] += mean[j];
  return std::isnan(values_[0]) ? nullptr : residuals_;
}

}  // namespace discriminant::detail
