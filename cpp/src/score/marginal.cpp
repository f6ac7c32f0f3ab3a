// The model of some of the features.

#include <algorithm>
#include <utility>

#include "discriminant/model.hpp"
#include "score/scorer.hpp"
#include "support/checks.hpp"

namespace discriminant::detail {
namespace {

using Columns = std::vector<std::size_t>;

void check_columns(const Columns& columns, std::size_t features) {
  require(!columns.empty(), Cause::shape, "a marginal needs at least one feature to keep");
  std::vector<bool> listed(features);
  for (const std::size_t j : columns) {
    require(j < features, Cause::shape, "there is no feature {}; positions are from 0 to {}", j,
            features - 1);
    require(!listed[j], Cause::shape, "{} is listed twice; give each feature once",
            column_named(j));
    listed[j] = true;
  }
}

/// Takes some columns of covariances. Rows that several of those share stay shared.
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
  HeldRows pick(const HeldRows& rows) {
    for (const auto& [whole, part] : picked_) {
      if (whole.shares_with(rows)) return part;
    }
    HeldRows part(columns_.size());
    double* first = part.grow(rows.count());
    for (std::size_t i = 0; i < rows.count(); ++i) pick(rows.row(i), first + (i * part.stride()));
    return picked_.emplace_back(rows, std::move(part)).second;
  }

  const Columns& columns_;
  std::vector<std::pair<HeldRows, HeldRows>> picked_;
};

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Model Model::marginal(const std::vector<std::size_t>& features, const Execution& execution) const {
  const Gaussians& whole = gaussians_of(*this);
  const Parameters& all = whole.parameters;
  if (!whole.has_density()) refuse_fisher("marginal");
  check_columns(features, all.features);
  const std::size_t d = features.size();
  const std::vector<double> zeros(classes() * d);
  Gaussians part{{all.kind, d, all.weights, zeros, zeros, {}, {}}, {}, {}, whole.shrinkages};
  ColumnPicker picker(features);
  for (std::size_t k = 0; k < classes(); ++k) {
    picker.pick(&all.means[k * all.features], &part.parameters.means[k * d]);
    picker.pick(&all.mean_remainders[k * all.features], &part.parameters.mean_remainders[k * d]);
  }
  for (std::size_t j = 0; j < d; ++j) {
    if (whole.is_dropped(features[j])) part.parameters.dropped.push_back(j);
  }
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
