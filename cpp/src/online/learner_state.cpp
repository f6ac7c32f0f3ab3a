#include "online/learner_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "gaussian/parameters.hpp"
#include "online/live_model.hpp"
#include "online/lone_class.hpp"
#include "online/row_adder.hpp"
#include "solve/options.hpp"
#include "support/ownership.hpp"
#include "support/table_access.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

double half_lives_in(std::size_t rows, const Options& options) {
  return options.half_life ? static_cast<double>(rows) / *options.half_life : 0;
}

/// Only a solved model can score a row with holes.
bool is_final(Status of_live_model, const Options& options) {
  return of_live_model != Status::not_finite || !options.decision.marginalize;
}

Elapsed elapsed_in(const Batch& batch, std::size_t classes, const Options& options) {
  Elapsed elapsed{batch.rows.rows, std::vector<std::size_t>(classes)};
  std::array<std::int32_t, 1024> run;  // NOLINT(*-member-init): written before it is read
  for (std::size_t first = 0; forgets_by_class(options) && first < elapsed.rows;
       first += run.size()) {
    const std::size_t count = std::min(run.size(), elapsed.rows - first);
    batch.classes(first, count, run.data());
    for (std::size_t i = 0; i < count; ++i) ++elapsed.by_class.at(static_cast<std::size_t>(run[i]));
  }
  return elapsed;
}

void merge_earlier(Statistics& later, const Statistics& earlier, const Elapsed& elapsed,
                   const Options& options, const Execution& execution) {
  if (!forgets_by_class(options))
    return later.merge(earlier, half_lives_in(elapsed.rows, options), execution);
  Statistics aged = earlier;
  for (std::size_t k = 0; k < aged.classes(); ++k) {
    aged.moments().age_class(k, std::exp2(-half_lives_in(elapsed.by_class.at(k), options)));
  }
  later.merge(aged, 0, execution);
  later.moments().forget_quiet_columns();
}

}  // namespace

Statistics gather(const Batch& batch, std::size_t classes, Scatter scatter, const Options& options,
                  const Execution& execution) {
  if (!options.half_life) return {batch, classes, scatter, execution};
  const auto fading = options.class_forgetting ? Statistics::fading_by_class : Statistics::fading;
  return fading(batch, classes, scatter, *options.half_life, execution);
}

LearnerState::LearnerState(std::shared_ptr<Statistics> statistics, Options options)
    : statistics_(std::move(statistics)),
      options_(std::move(options)),
      survival_(std::exp2(-half_lives_in(1, options_))) {}

LearnerState::~LearnerState() = default;

const std::shared_ptr<Statistics>& LearnerState::statistics() {
  if (std::exchange(settled_, true)) return statistics_;
  adder_->flush(statistics_->moments());
  if (options_.half_life) statistics_->moments().forget_quiet_columns();
  return statistics_;
}

void LearnerState::update(const Batch& batch, const Execution& execution) {
  const Statistics& earlier = *statistics();
  require<errors::stream_width>(batch.rows.columns == features(), batch.rows.columns, "learner has",
                                features());
  Statistics all = gather(batch, classes(), earlier.scatter(), options_, execution);
  merge_earlier(all, earlier, elapsed_in(batch, classes(), options_), options_, execution);
  statistics_ = std::make_shared<Statistics>(std::move(all));
  solved_ = following_ = false;
}

std::unique_ptr<LearnerState> LearnerState::continued(
    std::shared_ptr<Statistics> later, const Elapsed& elapsed, const Options& options,
    const std::optional<std::vector<std::size_t>>& sources, const Execution& execution) {
  check_stream(options, later->classes(), later->scatter());
  const Statistics& earlier = *statistics();
  if (sources) {
    merge_earlier(*later, earlier.select(*sources), elapsed, options, execution);
  } else {
    merge_earlier(*later, earlier, elapsed, options, execution);
  }
  return std::make_unique<LearnerState>(std::move(later), options);
}

bool LearnerState::must_form_scatters() const {
  const Moments& moments = statistics_->moments();
  return moments.holds_rows() && !moments.can_hold(1);
}

template <class T>
void LearnerState::learn(const T* x, std::int32_t class_index) {
  if (!is_sole_owner(statistics_)) statistics_ = std::make_shared<Statistics>(*statistics_);
  Moments& moments = statistics_->moments();
  check_class(class_index, moments.classes, 0);
  const auto k = static_cast<std::size_t>(class_index);
  row_.resize(moments.stride);
  RowAdder::check(moments, load(x), k);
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
  const double* residual = adder_->add(moments, row_.data(), k);
  following_ = following_ && live_->follow(moments, k, earlier, residual);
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
    if (const auto lone = lone_class_model(*statistics_, options_)) return score(*lone);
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

template void LearnerState::learn(const double*, std::int32_t);
template void LearnerState::learn(const float*, std::int32_t);
template Status LearnerState::predict(const double*, std::int32_t*);
template Status LearnerState::predict(const float*, std::int32_t*);
template Status LearnerState::posterior(const double*, double*);
template Status LearnerState::posterior(const float*, double*);

}  // namespace discriminant::detail
