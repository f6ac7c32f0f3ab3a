#include "score/kernel_layout.hpp"

#include <algorithm>

namespace discriminant::detail {
namespace {

std::size_t position(std::size_t output, std::size_t feature, std::size_t features) {
  return (((output / panel * features) + feature) * panel) + (output % panel);
}

}  // namespace

KernelLayout KernelLayout::linear(const VectorXd& centre, const MatrixXd& coefficients,
                                  const VectorXd& offsets) {
  const std::size_t features = size(coefficients.rows());
  const std::size_t outputs = size(coefficients.cols());
  KernelLayout owned;
  owned.centres_.assign(centre.begin(), centre.end());
  owned.offsets_.resize(padded(outputs));
  std::copy(offsets.begin(), offsets.end(), owned.offsets_.begin());
  owned.matrix_.resize(padded(outputs) * features);
  for (std::size_t o = 0; o < outputs; ++o) {
    for (std::size_t j = 0; j < features; ++j) {
      owned.matrix_[position(o, j, features)] = coefficients(index(j), index(o));
    }
  }
  owned.functions_ = {{owned.centres_.data(), owned.matrix_.data(), owned.offsets_.data()}};
  owned.map_ = {Shape::linear, features, outputs, owned.functions_.data(), nullptr};
  return owned;
}

KernelLayout KernelLayout::distances(const Gaussians& gaussians, const VectorXd& centre,
                                     TaskRunner& runner) {
  if (gaussians.is_low_rank()) return low_rank_distances(gaussians, centre, runner);
  // Whitening x - centre and subtracting the whitened mean cancels terms of this size at most.
  // A class further out is centred on its own mean, at the cost of reading the rows again.
  constexpr double most_cancellation = 1e4;
  const std::size_t features = gaussians.parameters.features;
  const std::size_t stride = padded(features);
  const Structure structure = gaussians.structure();
  KernelLayout owned;
  owned.centres_.assign(centre.begin(), centre.end());
  owned.offsets_.resize(size(gaussians.classes()) * stride);

  MatrixXd means = gaussians.means_about(centre);
  for (Index k = 0; k < gaussians.classes(); ++k) {
    const Whitener& whitener = gaussians.whitener(k);
    const bool near = whitener.gains().dot(means.col(k).cwiseAbs()) <= most_cancellation;
    if (!near) means.col(k) = gaussians.remainders().col(k);
    if (structure.per_class) means.col(k) = whitener.apply(means.col(k), runner);
    owned.functions_.push_back({near ? owned.centres_.data() : gaussians.means().col(k).data(),
                                whitener.matrix().data(), &owned.offsets_[size(k) * stride]});
  }
  if (!structure.per_class) means = gaussians.whitener(0).apply(means, runner);
  Eigen::Map<MatrixXd>(owned.offsets_.data(), index(stride), means.cols()).topRows(means.rows()) =
      -means;

  const Shape full = structure.per_class ? Shape::triangular : Shape::shared;
  const Shape shape = structure.diagonal() ? Shape::diagonal : full;
  owned.map_ = {shape, features, owned.functions_.size(), owned.functions_.data(), nullptr};
  return owned;
}

KernelLayout KernelLayout::low_rank_distances(const Gaussians& gaussians, const VectorXd& centre,
                                              TaskRunner& runner) {
  const std::size_t features = gaussians.parameters.features;
  const bool shared = !gaussians.structure().per_class;
  KernelLayout owned;
  owned.centres_.assign(centre.begin(), centre.end());
  MatrixXd means = gaussians.means_about(centre);
  std::size_t entries = 0;
  for (Index k = 0; k < gaussians.classes(); ++k) {
    const Whitener& whitener = gaussians.whitener(k);
    // Classes share the centre, and with it the work, if they are not much further out than rows.
    const bool near = whitener.gains().cwiseProduct(means.col(k)).squaredNorm() <=
                      100 * whitener.woodbury()->typical_length();
    if (!near) means.col(k) = gaussians.remainders().col(k);
    owned.functions_.push_back({near ? owned.centres_.data() : gaussians.means().col(k).data(),
                                whitener.matrix().data(), nullptr});
    const Correction& correction =
        owned.corrections_.emplace_back(whitener.woodbury()->correction());
    entries += padded(features) + padded(correction.rows.count + correction.column_count);
  }

  owned.offsets_.resize(entries);
  double* offsets = owned.offsets_.data();
  MatrixXd stacks = shared ? gaussians.whitener(0).woodbury()->stack(means, runner) : MatrixXd();
  for (Index k = 0; k < gaussians.classes(); ++k) {
    Affine& function = owned.functions_[size(k)];
    if (!shared) stacks = gaussians.whitener(k).woodbury()->stack(means.col(k), runner);
    function.offset = offsets;
    VectorXd::Map(offsets, means.rows()) =
        -VectorXd::Map(function.matrix, means.rows()).cwiseProduct(means.col(k));
    VectorXd::Map(offsets + padded(features), stacks.rows()) = -stacks.col(shared ? k : 0);
    offsets += padded(features) + padded(size(stacks.rows()));
  }
  owned.map_ = {Shape::low_rank, features, owned.functions_.size(), owned.functions_.data(),
                owned.corrections_.data()};
  return owned;
}

LinearForm KernelLayout::linear_form() const {
  LinearForm form;
  for (std::size_t o = 0; o < map_.outputs; ++o) {
    double intercept = offsets_[o];
    for (std::size_t j = 0; j < map_.features; ++j) {
      form.coefficients.push_back(matrix_[position(o, j, map_.features)]);
      intercept -= form.coefficients.back() * centres_[j];
    }
    form.intercepts.push_back(intercept);
  }
  return form;
}

}  // namespace discriminant::detail
