#include "discriminant/learner.hpp"

#include <numeric>
#include <utility>

#include "online/learner_state.hpp"
#include "solve/single_class.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Learner::Learner(std::size_t features, std::size_t classes, const Options& options)
    : Learner(Statistics(features, classes, scatter_for(options)), options) {}
Learner::Learner(Statistics statistics, const Options& options) {
  check_stream(options, statistics.classes(), statistics.scatter());
  state_ =
      std::make_unique<LearnerState>(std::make_shared<Statistics>(std::move(statistics)), options);
}
Learner::Learner(std::shared_ptr<Statistics> statistics, const Options& options)
    : state_(std::make_unique<LearnerState>(std::move(statistics), options)) {}

Learner::Learner(Learner&& other) noexcept = default;
Learner& Learner::operator=(Learner&& other) noexcept = default;
Learner::~Learner() = default;

std::size_t Learner::features() const { return state_->features(); }
std::size_t Learner::classes() const { return state_->classes(); }
const Options& Learner::options() const { return state_->options(); }

void Learner::update(const Batch& batch, const Execution& execution) {
  state_->update(batch, execution);
}
void Learner::learn_one(const double* x, std::int32_t class_index, double weight) {
  state_->learn(x, class_index, weight);
}
void Learner::learn_one(const float* x, std::int32_t class_index, double weight) {
  state_->learn(x, class_index, weight);
}

std::int32_t Learner::add_class() {
  std::vector<std::size_t> sources(classes());
  std::iota(sources.begin(), sources.end(), 0);
  sources.push_back(Statistics::new_class);
  *this = Learner(statistics().select(sources), options());
  return static_cast<std::int32_t>(classes() - 1);
}

Status Learner::predict_one(const double* x, std::int32_t* out) { return state_->predict(x, out); }
Status Learner::predict_one(const float* x, std::int32_t* out) { return state_->predict(x, out); }
Status Learner::posterior_one(const double* x, double* out) { return state_->posterior(x, out); }
Status Learner::posterior_one(const float* x, double* out) { return state_->posterior(x, out); }
bool Learner::must_solve() const { return state_->must_solve(); }

const Solution& Learner::solution(const Execution& execution) {
  return state_->solution(execution);
}
bool Learner::must_form_scatters() const { return state_->must_form_scatters(); }

std::optional<Model> Learner::single_class_model() {
  return detail::single_class_model(statistics(), options());
}

std::shared_ptr<Statistics> Learner::shared_statistics() { return state_->statistics(); }

const Statistics& Learner::statistics() { return *state_->statistics(); }

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
