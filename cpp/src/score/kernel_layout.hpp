#pragma once

#include <vector>

#include "discriminant/model.hpp"
#include "gaussian/gaussians.hpp"
#include "kernels/kernels.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// Coefficients laid out for the kernels: a `Map`, and the memory that it points into.
class KernelLayout {
 public:
  KernelLayout() = default;
  KernelLayout(const KernelLayout&) = delete;
  KernelLayout& operator=(const KernelLayout&) = delete;
  KernelLayout(KernelLayout&&) = default;
  KernelLayout& operator=(KernelLayout&&) = default;
  ~KernelLayout() = default;

  /// x -> coefficients' * (x - centre) + offsets.
  static KernelLayout linear(const VectorXd& centre, const MatrixXd& coefficients,
                             const VectorXd& offsets);
  /// x -> each class's squared Mahalanobis distance. Borrows from `gaussians`.
  static KernelLayout distances(const Gaussians& gaussians, const VectorXd& centre,
                                TaskRunner& runner);

  [[nodiscard]] const Map& map() const { return map_; }
  /// Of a linear map.
  [[nodiscard]] LinearForm linear_form() const;

 private:
  static KernelLayout low_rank_distances(const Gaussians& gaussians, const VectorXd& centre,
                                         TaskRunner& runner);

  Buffer centres_;
  Buffer matrix_;
  Buffer offsets_;
  std::vector<Affine> functions_;
  std::vector<Correction> corrections_;
  Map map_{};
};

}  // namespace discriminant::detail
