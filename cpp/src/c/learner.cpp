// The C functions on learners.

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "c/common.hpp"
#include "file/encoding.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"

using namespace discriminant;
using namespace discriminant::detail;

struct discriminant_learner {
  Learner learner;
  ModelFile description;  // the names and metadata
};

namespace {

static_assert(static_cast<int>(Kind::naive_qda) == DISCRIMINANT_NAIVE_QDA);

discriminant_learner learner_in(ModelFile file) {
  if (!file.statistics)
    fail(Cause::argument, "the file was saved without its statistics, so learning cannot resume");
  // A robust fit's statistics already exclude its outliers, and a learner does not screen later
  // rows.
  file.options.robust = false;
  file.outliers.reset();
  Learner learner(std::move(*file.statistics), file.options);
  file.statistics.reset();
  file.model.reset();
  return {std::move(learner), std::move(file)};
}

ModelFile description_of(const discriminant_learner& handle) {
  ModelFile file = handle.description;
  file.options = handle.learner.options();
  return file;
}

template <class Change>
discriminant_status change_options(discriminant_learner* handle, const Change& change) {
  return guarded([&] {
    Learner& learner = not_null(handle)->learner;
    Options options = learner.options();
    change(options);
    check_options(options, std::max<std::size_t>(learner.classes(), 2));
    learner = Learner(learner.statistics(), options);
  });
}

[[noreturn]] void refuse_unknown_option() { fail(Cause::option, "the option is unknown"); }

bool as_flag(double value) {
  require(value == 0 || value == 1, Cause::option, "this option must be 0 or 1, not {}", value);
  return value == 1;
}

void assign(double value, double& option) { option = value; }
void assign(double value, bool& option) { option = as_flag(value); }
void assign(double value, int& option) { option = as_flag(value) ? 1 : 0; }
void assign(double value, std::optional<double>& option) {
  option = value == 0 ? std::nullopt : std::optional(value);
}
template <class Other>
void assign(double /*value*/, Other& /*option*/) {
  refuse_unknown_option();
}

void set_option(Options& options, discriminant_option constant, double value) {
  bool known = false;
  for_each_option(options, [&](const OptionTraits& traits, auto& option) {
    if (traits.constant != constant) return;
    assign(value, option);
    known = true;
  });
  if (!known) refuse_unknown_option();
  // Unlike for the other optional numbers, 0 is a setting of its own here.
  if (constant == DISCRIMINANT_SHRINKAGE)
    options.shrinkage = value == -1 ? std::nullopt : std::optional(value);
}

std::optional<std::vector<double>> list_in(const double* values, std::size_t count,
                                           std::size_t expected) {
  if (count == 0) return std::nullopt;
  check_count(count, expected, "values");
  return std::vector(not_null(values), values + count);
}

/// The learner's statistics, and its model if the rows so far are enough to estimate one.
ModelFile file_of(discriminant_learner& handle) {
  ModelFile file = description_of(handle);
  file.reveal_rows = true;  // a learner is saved in order to resume, which needs everything
  try {
    file.model = handle.learner.solution().model;
  } catch (const InputError&) {     // NOLINT(bugprone-empty-catch): statistics alone can resume
  } catch (const SingularError&) {  // NOLINT(bugprone-empty-catch)
  }
  file.statistics = handle.learner.statistics();
  return file;
}

/// The metadata after a class is added. Integer labels keep their type if the new label is an
/// integer too. Otherwise the type is dropped, and Python reads all the labels as strings.
std::string metadata_with(const std::string& metadata, const std::string& label) {
  const std::string type = label_type_in(metadata);
  const bool stays = type.find(R"("int64")") != std::string::npos &&
                     std::to_string(std::strtoll(label.c_str(), nullptr, 10)) == label;
  return stays ? type : "";
}

/// Returns the learner, after checking the handle and the number of features.
Learner& learner_for(discriminant_learner* handle, std::size_t features) {
  check_count(features, not_null(handle)->learner.features(), "features");
  return handle->learner;
}

Batch batch_of(const discriminant_table* table, const std::int32_t* classes,
               const double* weights) {
  const Table rows = table_of(table);
  Batch batch{rows, class_indices(rows.rows == 0 ? classes : not_null(classes))};
  if (weights != nullptr) batch.weights = row_major(weights, rows.rows, 1);
  return batch;
}

/// Runs one-row scoring that returns a `Status` and may also throw.
template <class Score>
discriminant_status guarded_scoring(const Score& score) {
  discriminant_status status = DISCRIMINANT_OK;
  const discriminant_status thrown = guarded([&] { status = status_of(score()); });
  return status == DISCRIMINANT_OK ? thrown
                                   : record_failure(status, discriminant_status_text(status));
}

template <class T>
discriminant_status predict(discriminant_learner* handle, const T* x, std::size_t features,
                            std::int32_t* class_index) {
  return guarded_scoring([&] {
    *not_null(class_index) = -1;
    return learner_for(handle, features).predict_one(not_null(x), class_index);
  });
}

template <class T>
discriminant_status posterior(discriminant_learner* handle, const T* x, std::size_t features,
                              double* out, std::size_t classes) {
  return guarded_scoring([&] {
    Learner& learner = learner_for(handle, features);
    check_count(classes, learner.classes(), "classes");
    return learner.posterior_one(not_null(x), not_null(out));
  });
}

}  // namespace

discriminant_status discriminant_learner_create(discriminant_kind kind, size_t features,
                                                size_t classes, discriminant_learner** learner) {
  return create(learner, [&] {
    const Options options{static_cast<Kind>(kind)};
    check_options(options, classes);
    return discriminant_learner{Learner(features, classes, options), {}};
  });
}

discriminant_status discriminant_learner_load(const char* path, discriminant_learner** learner) {
  return create(learner, [&] { return learner_in(load(path_of(path))); });
}

discriminant_status discriminant_learner_load_memory(const void* bytes, size_t size,
                                                     discriminant_learner** learner) {
  return create(learner, [&] { return learner_in(from_bytes(not_null(bytes), size)); });
}

discriminant_status discriminant_learner_save(discriminant_learner* learner, const char* path) {
  return guarded([&] { save(file_of(*not_null(learner)), path_of(path)); });
}

discriminant_status discriminant_learner_save_memory(discriminant_learner* learner, void* bytes,
                                                     size_t capacity, size_t* size) {
  return guarded([&] { save_to_memory(file_of(*not_null(learner)), bytes, capacity, size); });
}

void discriminant_learner_free(discriminant_learner* learner) { delete learner; }

size_t discriminant_learner_features(const discriminant_learner* learner) {
  return learner == nullptr ? 0 : learner->learner.features();
}

size_t discriminant_learner_classes(const discriminant_learner* learner) {
  return learner == nullptr ? 0 : learner->learner.classes();
}

const char* discriminant_learner_label(const discriminant_learner* learner, int32_t class_index) {
  if (learner == nullptr) return nullptr;
  return label_at(learner->description, learner->learner.options().decision, class_index);
}

discriminant_status discriminant_learner_add_class(discriminant_learner* learner, const char* label,
                                                   int32_t* class_index) {
  return guarded([&] {
    ModelFile description = not_null(learner)->description;
    std::vector<std::string>& labels = description.labels;
    *not_null(class_index) = -1;
    require(
        label == nullptr
            ? labels.empty()
            : !labels.empty() && std::find(labels.begin(), labels.end(), label) == labels.end(),
        Cause::label,
        "a new class needs a label that no other class has, or null if the learner has no labels");
    if (label != nullptr) {
      check_utf8(label, "the new class");
      description.metadata = metadata_with(description.metadata, labels.emplace_back(label));
    }
    *class_index = learner->learner.add_class();
    learner->description = std::move(description);
  });
}

discriminant_status discriminant_learner_set_reject(discriminant_learner* learner,
                                                    const char* label, double min_posterior,
                                                    double max_distance) {
  return change_options(learner, [&](Options& options) {
    set_rejection(options.decision, label, min_posterior, max_distance);
  });
}

discriminant_status discriminant_learner_set(discriminant_learner* learner,
                                             discriminant_option option, double value) {
  return change_options(learner, [&](Options& options) { set_option(options, option, value); });
}

discriminant_status discriminant_learner_set_priors(discriminant_learner* learner,
                                                    const double* priors, size_t count) {
  return change_options(learner, [&](Options& options) {
    options.decision.priors = list_in(priors, count, learner->learner.classes());
  });
}

discriminant_status discriminant_learner_set_costs(discriminant_learner* learner,
                                                   const double* costs, size_t count) {
  return change_options(learner, [&](Options& options) {
    const std::size_t classes = learner->learner.classes();
    options.decision.costs = list_in(costs, count, classes * classes);
  });
}

discriminant_status discriminant_learner_set_labels(discriminant_learner* learner,
                                                    const char* const* labels, size_t count) {
  return guarded([&] {
    learner->description.labels =
        texts_in(labels, count, not_null(learner)->learner.classes(), Subject::class_index);
    learner->description.metadata.clear();  // it recorded the type of the old labels
  });
}

discriminant_status discriminant_learner_set_feature_names(discriminant_learner* learner,
                                                           const char* const* names, size_t count) {
  return guarded([&] {
    learner->description.feature_names =
        texts_in(names, count, not_null(learner)->learner.features(), Subject::column);
  });
}

discriminant_status discriminant_learner_update_table(discriminant_learner* learner,
                                                      const discriminant_table* table,
                                                      const int32_t* classes, const double* weights,
                                                      size_t threads) {
  return guarded([&] {
    const Batch batch = batch_of(table, classes, weights);
    learner_for(learner, batch.rows.columns).update(batch, {threads, {}});
  });
}

discriminant_status discriminant_learner_forget(discriminant_learner* learner,
                                                const discriminant_table* table,
                                                const int32_t* classes, const double* weights,
                                                size_t threads) {
  return guarded([&] {
    const Batch batch = batch_of(table, classes, weights);
    learner_for(learner, batch.rows.columns).forget(batch, {threads, {}});
  });
}

discriminant_status discriminant_learner_marginal(discriminant_learner* learner,
                                                  const size_t* features, size_t count) {
  return guarded([&] {
    Learner& own = not_null(learner)->learner;
    const auto columns = columns_in(features, count, own.features());
    Learner narrow(own.statistics().marginal(columns), own.options());
    learner->description = marginal_description(learner->description, columns);
    own = std::move(narrow);
  });
}

discriminant_status discriminant_learner_adapt(discriminant_learner* learner,
                                               const discriminant_table* table,
                                               const int32_t* classes, double keep_means,
                                               double keep_covariance, size_t threads) {
  return guarded([&] {
    const Table rows = table_of(table);
    const Keep keep = keep_of(keep_means, keep_covariance, classes != nullptr);
    const Execution execution{threads, {}};
    Learner& own = learner_for(learner, rows.columns);
    const Model& model = own.solution(execution).model;
    const Statistics& old = own.statistics();
    const auto labelled = [&] {
      const Statistics fresh({rows, class_indices(classes)}, old.classes(), old.scatter(),
                             execution);
      return adapt(old, model, fresh, own.options(), keep, execution);
    };
    own =
        Learner(classes == nullptr ? recentre(old, model, rows, keep.means, execution) : labelled(),
                own.options());
  });
}

discriminant_status discriminant_learner_update(discriminant_learner* learner, const double* x,
                                                size_t rows, size_t features,
                                                const int32_t* class_indices, const double* weights,
                                                size_t threads) {
  const discriminant_table table = dense_table(x, rows, features);
  return discriminant_learner_update_table(learner, &table, class_indices, weights, threads);
}

discriminant_status discriminant_learner_update_float(discriminant_learner* learner, const float* x,
                                                      size_t rows, size_t features,
                                                      const int32_t* class_indices,
                                                      const double* weights, size_t threads) {
  const discriminant_table table = dense_table(x, rows, features);
  return discriminant_learner_update_table(learner, &table, class_indices, weights, threads);
}

discriminant_status discriminant_learner_merge(discriminant_learner* learner,
                                               discriminant_learner* other) {
  return guarded([&] {
    Learner& own = not_null(learner)->learner;
    if (not_null(other)->learner.options().half_life || own.options().half_life) {
      fail(Cause::option, "a half-life needs the rows in order, so such learners cannot be merged");
    }
    for (const auto texts : {&ModelFile::labels, &ModelFile::feature_names}) {
      const auto& ours = learner->description.*texts;
      const auto& theirs = other->description.*texts;
      if (ours.empty() || theirs.empty() || ours == theirs) continue;
      fail(Cause::label,
           "the learners' labels or feature names differ; give both the same, in order");
    }
    Statistics all = own.statistics();
    all.merge(other->learner.statistics(), 0, {1, {}});
    own = Learner(std::move(all), own.options());
  });
}

int discriminant_learner_must_solve(discriminant_learner* learner) {
  return learner == nullptr || learner->learner.must_solve() ? 1 : 0;
}

discriminant_status discriminant_learner_learn(discriminant_learner* learner, const double* x,
                                               size_t features, int32_t class_index) {
  return guarded([&] { learner_for(learner, features).learn_one(not_null(x), class_index); });
}

discriminant_status discriminant_learner_learn_float(discriminant_learner* learner, const float* x,
                                                     size_t features, int32_t class_index) {
  return guarded([&] { learner_for(learner, features).learn_one(not_null(x), class_index); });
}

discriminant_status discriminant_learner_predict(discriminant_learner* learner, const double* x,
                                                 size_t features, int32_t* class_index) {
  return predict(learner, x, features, class_index);
}

discriminant_status discriminant_learner_predict_float(discriminant_learner* learner,
                                                       const float* x, size_t features,
                                                       int32_t* class_index) {
  return predict(learner, x, features, class_index);
}

discriminant_status discriminant_learner_posterior(discriminant_learner* learner, const double* x,
                                                   size_t features, double* out, size_t classes) {
  return posterior(learner, x, features, out, classes);
}

discriminant_status discriminant_learner_posterior_float(discriminant_learner* learner,
                                                         const float* x, size_t features,
                                                         double* out, size_t classes) {
  return posterior(learner, x, features, out, classes);
}

discriminant_status discriminant_learner_solve(discriminant_learner* learner,
                                               discriminant_model** model) {
  return create(model, [&] {
    const Solution& solution = not_null(learner)->learner.solution();
    return handle_of(solution, description_of(*learner));
  });
}
