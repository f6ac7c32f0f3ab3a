#include <utility>

#include "discriminant/model_file.hpp"
#include "score/decision_rule.hpp"
#include "score/scorer.hpp"
#include "support/message.hpp"
#include "support/reorder.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

ModelFile with_class_order(ModelFile file, const std::vector<std::size_t>& order) {
  require(!order.empty() && order.size() == file.labels.size(), Cause::shape,
          "give one class per distinct label");
  file.labels = reordered(file.labels, order);
  file.options.decision = reordered(file.options.decision, order);
  if (file.statistics) file.statistics = file.statistics->select(order);
  if (!file.model) return file;
  const Gaussians& earlier = gaussians_of(*file.model);
  Gaussians later{earlier.parameters};
  Parameters& p = later.parameters;
  for (auto* part : {&p.weights, &p.means, &p.mean_remainders}) *part = reordered(*part, order);
  later.take_covariances(earlier, order);
  const Execution execution;
  TaskRunner runner(execution);
  file.model = model_of(std::move(later), reordered(file.model->decision(), order), runner);
  return file;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
