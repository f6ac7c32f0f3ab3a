#include "discriminant/learner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "discriminant/fit.hpp"
#include "discriminant/forget.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"
#include "gaussian/gaussians.hpp"
#include "online/incremental_model.hpp"
#include "online/row_accumulator.hpp"
#include "solve/options.hpp"
#include "solve/solve.hpp"
#include "statistics/forgetting.hpp"
#include "support/buffer.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {

/// The state behind a `Learner`; discriminant/learner.hpp gives the contracts.
class LearnerState {
 public:
  /// The options are not checked until the first solve.
  LearnerState(std::shared_ptr<Statistics> statistics, Options options);
  LearnerState(const LearnerState&) = delete;
  LearnerState& operator=(const LearnerState&) = delete;
  ~LearnerState() = default;

  [[nodiscard]] std::size_t features() const { return statistics_->features(); }
  [[nodiscard]] std::size_t classes() const { return statistics_->classes(); }
  [[nodiscard]] const Options& options() const { return options_; }

  /// The statistics with all buffered rows added. They are copied on write, so a holder of this
  /// pointer keeps a snapshot, which it must not modify.
  const std::shared_ptr<Statistics>& statistics();

  // If one of these throws, nothing changed.

  void update(const Batch& batch, const Execution& execution);

  [[nodiscard]] bool must_form_scatters() const;
  template <class T>
  void learn(const T* x, std::int32_t class_index, double weight);

  const Solution& solution(const Execution& execution);
  [[nodiscard]] bool must_solve() { return !solved_ && !refresh_incremental_model(); }
  template <class T>
  Status predict(const T* x, std::int32_t* out);
  template <class T>
  Status posterior(const T* x, double* out);

 private:
  /// Brings the incremental model up to date with the rows so far. False if there is none, or if a
  /// full solve is needed.
  bool refresh_incremental_model();
  template <class T>
  const double* load(const T* x);
  /// Calls `score` with the solved model, or with `single_class_model` while only one class has
  /// rows.
  template <class Score>
  Status with_model(const Score& score);

  std::shared_ptr<Statistics> statistics_;
  Options options_;
  std::optional<Forgetting> forgetting_;

  // Only learning row by row needs these.
  std::unique_ptr<RowAccumulator> accumulator_;
  Buffer row_;
  bool flushed_ = true;  // no row is buffered in the accumulator

  // Outdated results are flagged rather than freed, since freeing memory is no more real-time safe
  // than allocating it.
  std::unique_ptr<Solution> solution_;
  std::unique_ptr<IncrementalModel> incremental_;
  bool solved_ = false;
  bool incremental_is_valid_ = false;
};

namespace {

/// Whether the incremental model's status stands. It cannot marginalize over missing values, so
/// such a row goes to a fully solved model.
bool is_final(Status incremental_status, const Options& options) {
  return incremental_status != Status::not_finite || !options.decision.marginalize;
}

}  // namespace

LearnerState::LearnerState(std::shared_ptr<Statistics> statistics, Options options)
    : statistics_(std::move(statistics)), options_(std::move(options)) {
  if (options_.half_life) forgetting_.emplace(*options_.half_life, options_.class_forgetting);
  if (ages_classes(options_) && statistics_->scatter() == Scatter::pooled)
    statistics_ = std::make_shared<Statistics>(with_class_scatters(*statistics_));
}

const std::shared_ptr<Statistics>& LearnerState::statistics() {
  if (std::exchange(flushed_, true)) return statistics_;
  accumulator_->flush(statistics_->moments());
  if (options_.half_life) statistics_->moments().zero_decayed_columns();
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
  solved_ = incremental_is_valid_ = false;
}

bool LearnerState::must_form_scatters() const {
  const Moments& moments = statistics_->moments();
  return moments.is_low_rank() && !moments.stays_low_rank(1);
}

template <class T>
void LearnerState::learn(const T* x, std::int32_t class_index, double weight) {
  // Such rows take the batch path, which raises the error for a bad weight or a robust fit, and
  // keeps extreme weights in range.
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
  RowAccumulator::check(moments, load(x), k, weight);
  // Allocate before changing anything, so that running out of memory leaves the state as it was.
  if (must_form_scatters()) moments.form_scatters();
  if (moments.is_low_rank())
    moments.reserve_row(moments.structure.index_of(k),
                        forgetting_ ? forgetting_->one_row_factor : 1);
  if (!accumulator_ || !accumulator_->suits(moments))
    accumulator_ = std::make_unique<RowAccumulator>(moments);
  if (forgetting_) moments.clocks.resize(moments.classes);
  const bool aged_alike = !forgetting_ || age_by_one_row(moments, k, *forgetting_);
  for (double& epsilon : moments.epsilons) {
    epsilon = std::max<double>(epsilon, std::numeric_limits<T>::epsilon());
  }
  const double earlier = moments.weights[k];
  const double* residual = accumulator_->add(moments, row_.data(), k, weight);
  incremental_is_valid_ = incremental_is_valid_ &&
                          incremental_->update(moments, k, earlier, weight, residual, aged_alike);
  solved_ = flushed_ = false;
}

const Solution& LearnerState::solution(const Execution& execution) {
  if (solved_) return *solution_;
  incremental_is_valid_ = false;
  solution_ = std::make_unique<Solution>(solve(*statistics(), options_, execution));
  if (accumulator_ && IncrementalModel::can_update(*solution_, statistics_->moments(), options_)) {
    incremental_ =
        std::make_unique<IncrementalModel>(solution_->model, statistics_->moments(), options_);
    incremental_is_valid_ = true;
  }
  solved_ = true;
  return *solution_;
}

bool LearnerState::refresh_incremental_model() {
  if (incremental_is_valid_ && incremental_->needs_refactoring()) {
    accumulator_->flush(statistics_->moments());
    incremental_is_valid_ = incremental_->refactor(statistics_->moments());
  }
  return incremental_is_valid_;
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
  if (!solved_ && refresh_incremental_model()) {
    const Status status = incremental_->predict(statistics_->moments(), load(x), out);
    if (is_final(status, options_)) return status;
  }
  return with_model([&](const Model& model) { return model.predict_one(x, out); });
}

template <class T>
Status LearnerState::posterior(const T* x, double* out) {
  if (!solved_ && refresh_incremental_model()) {
    const Status status = incremental_->posterior(statistics_->moments(), load(x), out);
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

}  // namespace discriminant::detail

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

void Learner::forget(const Batch& batch, const Execution& execution) {
  check_forgetting(options());
  const Statistics rows(batch, classes(), statistics().scatter(), execution);
  *this = Learner(discriminant::forget(statistics(), rows, execution), options());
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
