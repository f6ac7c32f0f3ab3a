#include "discriminant/model.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include "score/decide.hpp"
#include "score/one_row.hpp"
#include "score/scorer.hpp"
#include "score/screen.hpp"
#include "score/tiles.hpp"
#include "support/checks.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

void finish_tile(const Scorer& scorer, Output output, double* values) {
  switch (output) {
    case Output::decision:
      return scorer.kernels.decision_function_tile(scorer.rule, values);
    case Output::posterior:
      return scorer.kernels.normalize_tile(scorer.rule, Normalized::posterior, values);
    case Output::log_posterior:
      return scorer.kernels.normalize_tile(scorer.rule, Normalized::log_posterior, values);
    case Output::log_density:
      return scorer.kernels.normalize_tile(scorer.density, Normalized::log_total, values);
    case Output::distance:
      for (const std::size_t k : scorer.unseen) {
        const std::size_t rows = scorer.kernels.tile_rows;
        std::fill_n(values + (k * rows), rows, std::numeric_limits<double>::infinity());
      }
  }
}

/// Passes every row's predicted class to `sink`, with `mark` for a rejected row. Returns the number
/// of rows that the batch screen decided.
std::size_t choose_runs(const Scorer& scorer, const Table& rows, const Execution& execution,
                        std::int32_t mark, const ClassSink& sink) {
  if (!scorer.rejects) {
    if (const auto settled = choose_by_screening(scorer, rows, execution, sink)) return *settled;
  }
  const auto choose_chunk = [&](std::size_t first, std::size_t end, double* values) {
    // NOLINTNEXTLINE(*-member-init): written next
    std::array<std::int32_t, max_chunk_tiles * max_tile_rows> chosen;
    if (scorer.rejects) {
      decide_tiles(scorer, rows, first, end, values, mark, chosen.data());
    } else {
      const std::size_t tiles = ((end - first - 1) / scorer.kernels.tile_rows) + 1;
      scorer.kernels.choose_tiles(scorer.rule, tiles, values, chosen.data());
    }
    sink(first, end - first, chosen.data());
  };
  const auto fallback = [&](std::size_t row, TaskRunner& runner) {
    std::int32_t k = 0;
    const bool scored = predict_incomplete_row(scorer, rows, row, &k, &runner);
    sink(row, 1, k == rejected ? &mark : &k);
    return scored;
  };
  for_each_chunk(scorer.map, rows, execution, std::cref(choose_chunk),
                 for_incomplete_rows(scorer, fallback));
  return 0;
}

/// The same with `write(row, class)`.
template <class Write>
std::size_t choose_classes(const Scorer& scorer, const Table& rows, const Execution& execution,
                           std::int32_t mark, Write write) {
  // A tile costs as much for one row as for two dozen, so a single row tries the one-row kernels
  // first.
  if (const auto k = scorer.rejects ? std::nullopt : choose_clear_row(scorer, rows)) {
    write(0, *k);
    return 0;
  }
  const auto write_run = [&](std::size_t first, std::size_t count, const std::int32_t* chosen) {
    const Write local = write;  // a copy cannot alias the output, so it stays in registers
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) local(first + i, static_cast<std::size_t>(chosen[i]));
  };
  return choose_runs(scorer, rows, execution, mark, write_run);
}

// `Model::marginal`: the model restricted to some of its features.

using Columns = std::vector<std::size_t>;

/// Selects some columns of means and covariances. A residual matrix that several low-rank
/// covariances share stays shared.
class ColumnPicker {
 public:
  explicit ColumnPicker(const Columns& columns) : columns_(columns) {}

  void pick(const double* from, double* to) const {
    for (const std::size_t j : columns_) *to++ = from[j];
  }

  Covariance pick(CovarianceView whole) {
    const std::size_t d = columns_.size();
    if (const LowRank* low_rank = whole.low_rank()) {
      LowRank part{VectorXd(d), RowFactor(d), VectorXd(d)};
      pick(low_rank->diagonal.data(), part.diagonal.data());
      pick(low_rank->variances.data(), part.variances.data());
      for (const auto& [rows, root] : low_rank->factor.blocks()) part.factor.add(pick(rows), root);
      return Covariance(std::move(part));
    }
    const Packing packing{whole.packing().form, d};
    std::vector<double> entries;
    entries.reserve(packing.entries());
    for (std::size_t i = 0; i < d; ++i) {
      for (std::size_t j = i; j < i + packing.length(i); ++j) {
        const auto [row, column] = std::minmax(columns_[i], columns_[j]);
        entries.push_back(whole.row(index(row))[index(column - row)]);
      }
    }
    return {std::move(entries), packing};
  }

 private:
  ResidualMatrix pick(const ResidualMatrix& rows) {
    for (const auto& [whole, part] : picked_) {
      if (whole.shares_with(rows)) return part;
    }
    ResidualMatrix part(columns_.size());
    double* first = part.grow(rows.count());
    for (std::size_t i = 0; i < rows.count(); ++i) pick(rows.row(i), first + (i * part.stride()));
    return picked_.emplace_back(rows, std::move(part)).second;
  }

  const Columns& columns_;
  std::vector<std::pair<ResidualMatrix, ResidualMatrix>> picked_;
};

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Model::Model(std::shared_ptr<const Scorer> scorer) : scorer_(std::move(scorer)) {}

Model::Model(Parameters parameters, const Decision& decision, const Execution& execution) {
  Gaussians given{std::move(parameters)};
  given.shrinkages.resize(given.parameters.covariances.size());
  TaskRunner runner(execution);
  *this = checked_model(std::move(given), decision, runner);
}

Model Model::with_decision(const Decision& decision, const Execution& execution) const {
  check_decision(kind(), classes(), decision);
  TaskRunner runner(execution);
  return Model(std::make_shared<const Scorer>(scorer_->gaussians, decision, runner));
}

const Parameters& Model::parameters() const { return scorer_->packed_parameters(); }
Kind Model::kind() const { return gaussians_of(*this).parameters.kind; }
const std::vector<double>& Model::weights() const { return gaussians_of(*this).parameters.weights; }
const std::vector<std::size_t>& Model::dropped() const {
  return gaussians_of(*this).parameters.dropped;
}
double Model::cut() const { return scorer_->decision.cut(); }
const Decision& Model::decision() const { return scorer_->decision.decision(); }
std::size_t Model::features() const { return scorer_->map.features; }
std::size_t Model::classes() const { return scorer_->rule.classes; }
const std::vector<double>& Model::priors() const { return scorer_->decision.priors(); }
const std::vector<double>& Model::shrinkages() const { return gaussians_of(*this).shrinkages; }
double Model::temperature() const { return scorer_->decision.temperature(); }
double Model::criterion() const { return scorer_->criterion; }

std::size_t Model::parameter_count() const {
  return count_parameters(gaussians_of(*this).parameters);
}

bool Model::reveals_rows() const { return gaussians_of(*this).reveals_rows(); }
bool Model::has_distributions() const { return !gaussians_of(*this).coefficients; }

std::vector<double> Model::means() const {
  gaussians_of(*this).require_distributions("reading the means");
  std::vector<double> means = gaussians_of(*this).parameters.means;
  for (const std::size_t k : scorer_->unseen)
    std::fill_n(&means[k * features()], features(), std::numeric_limits<double>::quiet_NaN());
  return means;
}

std::vector<double> Model::covariances(const Execution& execution) const {
  const Gaussians& gaussians = gaussians_of(*this);
  gaussians.require_distributions("reading the covariance");
  TaskRunner runner(execution);
  const auto unpack = [&](const Parameters& parameters) {
    const std::size_t each = gaussians.structure().packing(features()).unpacked_entries();
    auto values = zeros<std::vector<double>>(parameters.covariances.size() * each, runner);
    for (std::size_t i = 0; i < parameters.covariances.size(); ++i) {
      unpack_covariance(parameters, i, &values[i * each], runner);
    }
    return values;
  };
  if (!gaussians.is_low_rank()) return unpack(gaussians.parameters);
  return unpack(gaussians.packed("the covariance", "the model works without it", runner));
}

std::size_t Model::count_screened(const Table& rows) const {
  if (rows.rows == 1) return is_screened(*scorer_, rows) ? 1 : 0;
  return choose_classes(*scorer_, rows, {1, {}}, rejected,
                        [](std::size_t /*row*/, std::size_t /*k*/) {});
}

LinearForm Model::linear_form() const {
  if (scorer_->gaussians->structure().per_class)
    fail(Cause::unsupported, "a quadratic model has no linear form");
  LinearForm form = scorer_->linear.linear_form();
  for (double& coefficient : form.coefficients) coefficient /= temperature();
  for (std::size_t k = 0; k < classes(); ++k)
    form.intercepts[k] = (form.intercepts[k] / temperature()) + scorer_->rule.constants[k];
  if (classes() > 2) return form;
  return {{form.coefficients.begin() + index(features()), form.coefficients.end()},
          {form.intercepts[1] - form.intercepts[0]}};
}

void Model::predict(const Table& rows, std::int32_t* out, const Execution& execution) const {
  choose_classes(*scorer_, rows, execution, rejected, [out](std::size_t row, std::size_t k) {
    out[row] = static_cast<std::int32_t>(k);
  });
}

void Model::predict_labels(const Table& rows, const void* labels, std::size_t width, void* out,
                           const Execution& execution) const {
  const auto write_labels = [&](auto bytes) {
    choose_classes(*scorer_, rows, execution, static_cast<std::int32_t>(classes()),
                   [=](std::size_t row, std::size_t k) {
                     std::memcpy(static_cast<char*>(out) + (row * bytes),
                                 static_cast<const char*>(labels) + (k * bytes), bytes);
                   });
  };
  // A width known to the compiler makes the copy one instruction.
  if (width == 8) return write_labels(std::integral_constant<std::size_t, 8>{});
  if (width == 4) return write_labels(std::integral_constant<std::size_t, 4>{});
  if (width == 1) return write_labels(std::integral_constant<std::size_t, 1>{});
  write_labels(width);
}

std::size_t Model::columns(Output output) const {
  return output == Output::log_density || (output == Output::decision && classes() == 2)
             ? 1
             : classes();
}

void Model::score(const Table& rows, Output output, double* out, const Execution& execution) const {
  if (!scorer_->gaussians->has_density() && output != Output::decision) {
    fail(Cause::unsupported, "Fisher's discriminant has no density and so no posteriors; use LDA");
  }
  const Scorer& scorer = *scorer_;
  const std::size_t width = columns(output);
  const bool by_distance = output == Output::distance || output == Output::log_density;
  if (by_distance) scorer.gaussians->require_distributions("a distance or a density");
  const auto fallback = [&](std::size_t row, TaskRunner& runner) {
    return score_incomplete_row(scorer, rows, row, output, out + (row * width), &runner);
  };
  for_each_tile(
      by_distance ? scorer.distances.map() : scorer.map, rows, execution,
      [&](std::size_t first, std::size_t count, double* values) {
        finish_tile(scorer, output, values);
        store_tile(values, count, width, out + (first * width));
      },
      for_incomplete_rows(scorer, fallback));
}

Model Model::marginal(const std::vector<std::size_t>& features, const Execution& execution) const {
  const Gaussians& whole = gaussians_of(*this);
  const Parameters& all = whole.parameters;
  if (!whole.has_density()) refuse_fisher("marginal");
  whole.require_distributions("a marginal");
  check_columns(features, all.features);
  const std::size_t d = features.size();
  const std::vector<double> zeros(classes() * d);
  Gaussians part{{all.kind, d, all.weights, zeros, zeros, {}, {}}, {}, {}, whole.shrinkages};
  part.degrees_of_freedom = whole.degrees_of_freedom;
  ColumnPicker picker(features);
  for (std::size_t k = 0; k < classes(); ++k) {
    picker.pick(&all.means[k * all.features], &part.parameters.means[k * d]);
    picker.pick(&all.mean_remainders[k * all.features], &part.parameters.mean_remainders[k * d]);
  }
  for (std::size_t j = 0; j < d; ++j) {
    if (whole.is_dropped(features[j])) part.parameters.dropped.push_back(j);
  }
  // Each column adds about the same noise to a mean, so the offsets shrink with the columns.
  Calibration& calibration = part.parameters.calibration = all.calibration;
  const double share = static_cast<double>(part.rank()) /
                       static_cast<double>(std::max<std::size_t>(whole.rank(), 1));
  for (double& offset : calibration.offsets) offset *= share;
  calibration.one_row_offset *= share;
  TaskRunner runner(execution);
  std::vector<Covariance> covariances;
  for (std::size_t i = 0; i < whole.whiteners.size(); ++i) {
    runner.checkpoint();
    covariances.push_back(picker.pick(whole.covariance(i)));
  }
  part.adopt(std::move(covariances), runner);
  return checked_model(std::move(part), decision(), runner);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
