#include "score/marginal_cache.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace discriminant::detail {
namespace {

/// As many patterns of missing values as fit in 64 MiB, from 1 to 8.
std::size_t patterns_kept(const Gaussians& gaussians) {
  double bytes = 0;
  for (const Whitener& whitener : gaussians.whiteners) {
    const std::size_t rank = whitener.woodbury() != nullptr ? size(whitener.woodbury()->rank()) : 0;
    bytes +=
        static_cast<double>(((2 * whitener.matrix().size()) + (rank * rank / 2)) * sizeof(double));
  }
  bytes += static_cast<double>(gaussians.parameters.means.size() * sizeof(double));
  return static_cast<std::size_t>(std::clamp(0x1p26 / bytes, 1.0, 8.0));
}

}  // namespace

MarginalCache::MarginalCache(const Gaussians& gaussians, const VectorXd& centre, TaskRunner& runner)
    : gaussians_(gaussians), capacity_(patterns_kept(gaussians)) {
  const Woodbury* woodbury = gaussians.whitener(0).woodbury();
  if (woodbury == nullptr || gaussians.structure().per_class) return;
  // A row's stack less a mean's loses as many digits as the mean is deviations from the centre.
  constexpr double most_deviations = 1e6;
  MatrixXd means = gaussians.means_about(centre);
  if (!((gaussians.whitener(0).gains().asDiagonal() * means).norm() <= most_deviations)) return;
  means_ = std::move(means);
  mean_products_ = woodbury->row_products(means_, runner);
}

// It gives up on the lock after a while, because a fork may leave that held for ever.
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

std::shared_ptr<const Marginal> MarginalCache::find(std::size_t i, Holes holes, bool wants_linear,
                                                    TaskRunner& runner) const {
  const std::uint32_t* end = holes.columns + holes.count;
  std::shared_ptr<const Marginal> found;
  with_kept(i, [&](const Kept& kept) {
    for (const auto& known : kept.marginals) {
      if (std::equal(holes.columns, end, known->missing.begin(), known->missing.end()) &&
          (known->wants_linear || !wants_linear)) {
        found = known;
      }
    }
  });
  if (found) return found;

  auto made = std::make_shared<Marginal>();
  made->missing.assign(holes.columns, end);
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
  constexpr double most_cancellation = 1e6;
  Solved linear = whitener.solve(means_, runner);
  if (linear.columns.cwiseProduct(means_).cwiseAbs().colwise().sum().maxCoeff() <=
      most_cancellation)
    marginal.linear = std::move(linear);
}

}  // namespace discriminant::detail
