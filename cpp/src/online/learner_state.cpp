#include "online/learner_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "discriminant/fit.hpp"
#include "gaussian/parameters.hpp"
#include "online/live_model.hpp"
#include "online/row_adder.hpp"
#include "solve/options.hpp"
#include "solve/single_class.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// Only a solved model can score a row with holes.
bool is_final(Status of_live_model, const Options& options) {
  return of_live_model != Status::not_finite || !options.decision.marginalize;
}

}  // namespace

LearnerState::LearnerState(std::shared_ptr<Statistics> statistics, Options options)
    : statistics_(std::move(statistics)),
      options_(std::move(options)),
      survival_(options_.half_life ? std::exp2(-1 / *options_.half_life) : 1) {}

LearnerState::~LearnerState() = default;

const std::shared_ptr<Statistics>& LearnerState::statistics() {
  if (std::exchange(settled_, true)) return statistics_;
  adder_->flush(statistics_->moments());
  if (options_.half_life) statistics_->moments().forget_quiet_columns();
  return statistics_;
}

void LearnerState::update(const Batch& batch, const Execution& execution) {
  const Statistics& earlier = *statistics();
  require(batch.rows.columns == features(), Cause::shape,
          "X has {} features, but the {} {}; give the same columns each time", batch.rows.columns,
          "learner has", features());
  Statistics all = gather_part(batch, classes(), earlier.scatter(), options_, execution);
  merge_earlier(all, earlier, elapsed_in(batch, classes(), options_), options_, execution);
  statistics_ = std::make_shared<Statistics>(std::move(all));
  solved_ = following_ = false;
}

bool LearnerState::must_form_scatters() const {
  const Moments& moments = statistics_->moments();
  return moments.holds_rows() && !moments.can_hold(1);
}

template <class T>
void LearnerState::learn(const T* x, std::int32_t class_index, double weight) {
  // The batch path refuses a bad weight or a robust fit, and keeps extreme weights in range.
  if (!(weight >= 1e-12 && weight <= 1e12) || options_.robust) {
    return update(
        {row_major(x, 1, features()), class_indices(&class_index), row_major(&weight, 1, 1)},
        {1, {}});
  }
  if (!is_sole_owner(statistics_)) statistics_ = std::make_shared<Statistics>(*statistics_);
  Moments& moments = statistics_->moments();
  check_class(class_index, moments.classes, 0);
  const auto k = static_cast<std::size_t>(class_index);
  row_.resize(moments.stride);
  RowAdder::check(moments, load(x), k, weight);
  // Whatever can fail for want of room comes before the first change.
  if (must_form_scatters()) moments.form_scatters();
  if (moments.holds_rows()) moments.reserve_row(moments.structure.index_of(k), survival_);
  if (!adder_ || !adder_->suits(moments)) adder_ = std::make_unique<RowAdder>(moments);
  if (options_.class_forgetting) {
    moments.age_class(k, survival_);
  } else if (survival_ < 1) {
    moments.age(survival_);
  }
  for (double& epsilon : moments.epsilons) {
    epsilon = std::max<double>(epsilon, std::numeric_limits<T>::epsilon());
  }
  const double earlier = moments.weights[k];
  const double* residual = adder_->add(moments, row_.data(), k, weight);
  following_ = following_ && live_->follow(moments, k, earlier, weight, residual);
  solved_ = settled_ = false;
}

const Solution& LearnerState::solution(const Execution& execution) {
  if (solved_) return *solution_;
  following_ = false;
  solution_ = std::make_unique<Solution>(solve(*statistics(), options_, execution));
  if (adder_ && LiveModel::can_follow(*solution_, statistics_->moments(), options_)) {
    live_ = std::make_unique<LiveModel>(solution_->model, statistics_->moments(), options_);
    following_ = true;
  }
  solved_ = true;
  return *solution_;
}

bool LearnerState::is_following() {
  if (following_ && live_->is_behind()) {
    adder_->flush(statistics_->moments());
    following_ = live_->catch_up(statistics_->moments());
  }
  return following_;
}

template <class Score>
Status LearnerState::with_model(const Score& score) {
  if (!solved_) {
    if (const auto lone = single_class_model(*statistics_, options_)) return score(*lone);
  }
  return score(solution({}).model);
}

template <class T>
Status LearnerState::predict(const T* x, std::int32_t* out) {
  if (!solved_ && is_following()) {
    const Status status = live_->predict(statistics_->moments(), load(x), out);
    if (is_final(status, options_)) return status;
  }
  return with_model([&](const Model& model) { return model.predict_one(x, out); });
}

template <class T>
Status LearnerState::posterior(const T* x, double* out) {
  if (!solved_ && is_following()) {
    const Status status = live_->posterior(statistics_->moments(), load(x), out);
    if (is_final(status, options_)) return status;
  }
  if (!has_density(options_.kind)) return Status::unsupported;
  return with_model([&](const Model& model) { return model.score_one(x, Output::posterior, out); });
}

template <class T>
const double* LearnerState::load(const T* x) {
  std::copy_n(x, statistics_->moments().features, row_.begin());
  return row_.data();
}

template void LearnerState::learn(const double*, std::int32_t, double);
template void LearnerState::learn(const float*, std::int32_t, double);
template Status LearnerState::predict(const double*, std::int32_t*);
template Status LearnerState::predict(const float*, std::int32_t*);
template Status LearnerState::posterior(const double*, double*);
template Status LearnerState::posterior(const float*, double*);

}  // namespace discriminant::detail
