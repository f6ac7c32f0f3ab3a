// The C functions on models.

#include <algorithm>
#include <limits>
#include <utility>

#include "c/common.hpp"
#include "file/encoding.hpp"
#include "score/scorer.hpp"
#include "support/message.hpp"

using namespace discriminant;
using namespace discriminant::detail;

namespace {

static_assert(static_cast<int>(Output::log_density) == DISCRIMINANT_LOG_DENSITY);

discriminant_model model_in(ModelFile file) {
  if (!file.model)
    fail(Cause::argument,
         "the file holds only statistics, which gave no model; load it as a learner");
  Model model = std::move(*file.model);
  file.model.reset();
  file.statistics.reset();
  return {std::move(model), std::move(file), {}};
}

ModelFile file_of(const discriminant_model& handle) {
  ModelFile file = handle.description;
  file.model = handle.model;
  return file;
}

template <class T>
discriminant_status predict(const discriminant_model* handle, const T* x, std::size_t features,
                            std::int32_t* class_index) noexcept {
  if (class_index == nullptr) return DISCRIMINANT_INVALID;
  *class_index = -1;
  if (handle == nullptr || x == nullptr || features != handle->model.features()) {
    return DISCRIMINANT_INVALID;
  }
  return status_of(handle->model.predict_one(x, class_index));
}

template <class T>
discriminant_status score(const discriminant_model* handle, const T* x, std::size_t features,
                          discriminant_output output, double* out, std::size_t columns) noexcept {
  if (handle == nullptr || x == nullptr || out == nullptr || features != handle->model.features() ||
      columns == 0 || columns != discriminant_columns(handle, output)) {
    return DISCRIMINANT_INVALID;
  }
  return status_of(handle->model.score_one(x, static_cast<Output>(output), out));
}

}  // namespace

discriminant_status discriminant_load(const char* path, discriminant_model** model) {
  return create(model, [&] { return model_in(load(path_of(path))); });
}

discriminant_status discriminant_load_memory(const void* bytes, size_t size,
                                             discriminant_model** model) {
  return create(model, [&] { return model_in(from_bytes(not_null(bytes), size)); });
}

discriminant_status discriminant_save(const discriminant_model* model, const char* path) {
  return guarded([&] { save(file_of(*not_null(model)), path_of(path)); });
}

discriminant_status discriminant_save_memory(const discriminant_model* model, void* bytes,
                                             size_t capacity, size_t* size) {
  return guarded([&] { save_to_memory(file_of(*not_null(model)), bytes, capacity, size); });
}

void discriminant_free(discriminant_model* model) { delete model; }

size_t discriminant_features(const discriminant_model* model) {
  return model == nullptr ? 0 : model->model.features();
}

size_t discriminant_classes(const discriminant_model* model) {
  return model == nullptr ? 0 : model->model.classes();
}

const char* discriminant_label(const discriminant_model* model, int32_t class_index) {
  if (model == nullptr) return nullptr;
  return label_at(model->description, model->model.decision(), class_index);
}

double discriminant_shrinkage(const discriminant_model* model, int32_t class_index) {
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  const auto k = static_cast<std::size_t>(class_index);
  if (k >= discriminant_classes(model)) return unknown;
  const Gaussians& gaussians = gaussians_of(model->model);
  if (gaussians.shrinkages.empty() || gaussians.parameters.weights[k] == 0) return unknown;
  return gaussians.shrinkages[gaussians.structure().index_of(k)];
}

double discriminant_temperature(const discriminant_model* model) {
  return model == nullptr ? std::numeric_limits<double>::quiet_NaN() : model->model.temperature();
}

const char* discriminant_feature_name(const discriminant_model* model, size_t feature) {
  return model == nullptr ? nullptr : text_at(model->description.feature_names, feature);
}

const char* discriminant_warnings(const discriminant_model* model) {
  return model == nullptr ? "" : model->warnings.c_str();
}

size_t discriminant_columns(const discriminant_model* model, discriminant_output output) {
  if (model == nullptr || output < 0 || output > DISCRIMINANT_LOG_DENSITY) return 0;
  return model->model.columns(static_cast<Output>(output));
}

discriminant_status discriminant_predict(const discriminant_model* model, const double* x,
                                         size_t features, int32_t* class_index) {
  return predict(model, x, features, class_index);
}

discriminant_status discriminant_predict_float(const discriminant_model* model, const float* x,
                                               size_t features, int32_t* class_index) {
  return predict(model, x, features, class_index);
}

discriminant_status discriminant_score(const discriminant_model* model, const double* x,
                                       size_t features, discriminant_output output, double* out,
                                       size_t columns) {
  return score(model, x, features, output, out, columns);
}

discriminant_status discriminant_score_float(const discriminant_model* model, const float* x,
                                             size_t features, discriminant_output output,
                                             double* out, size_t columns) {
  return score(model, x, features, output, out, columns);
}

discriminant_status discriminant_read_row(const discriminant_table* table, size_t row, double* out,
                                          size_t features) {
  return guarded([&] {
    const Table rows = table_of(table);
    check_count(features, rows.columns, "features");
    require(row < rows.rows, Cause::shape, "a table of {} rows has no {}", rows.rows,
            row_named(row));
    read_row(rows, row, not_null(out));
  });
}

discriminant_status discriminant_predict_table(const discriminant_model* model,
                                               const discriminant_table* table,
                                               int32_t* class_indices, size_t threads) {
  return guarded([&] {
    const Table rows = table_of(table);
    not_null(model)->model.predict(rows, rows.rows == 0 ? class_indices : not_null(class_indices),
                                   {threads, {}});
  });
}

discriminant_status discriminant_score_table(const discriminant_model* model,
                                             const discriminant_table* table,
                                             discriminant_output output, double* out,
                                             size_t columns, size_t threads) {
  if (model != nullptr && !gaussians_of(model->model).has_density() &&
      output != DISCRIMINANT_DECISION) {
    return record_failure(DISCRIMINANT_UNSUPPORTED,
                          discriminant_status_text(DISCRIMINANT_UNSUPPORTED));
  }
  return guarded([&] {
    const std::size_t expected = discriminant_columns(not_null(model), output);
    if (expected == 0) fail(Cause::argument, "the output is unknown");
    if (columns != expected)
      fail(Cause::shape, "this output has {} column(s), not {}", expected, columns);
    const Table rows = table_of(table);
    model->model.score(rows, static_cast<Output>(output), rows.rows == 0 ? out : not_null(out),
                       {threads, {}});
  });
}

discriminant_status discriminant_predict_batch(const discriminant_model* model, const double* x,
                                               size_t rows, size_t features, int32_t* class_indices,
                                               size_t threads) {
  const discriminant_table table = dense_table(x, rows, features);
  return discriminant_predict_table(model, &table, class_indices, threads);
}

discriminant_status discriminant_predict_batch_float(const discriminant_model* model,
                                                     const float* x, size_t rows, size_t features,
                                                     int32_t* class_indices, size_t threads) {
  const discriminant_table table = dense_table(x, rows, features);
  return discriminant_predict_table(model, &table, class_indices, threads);
}

discriminant_status discriminant_score_batch(const discriminant_model* model, const double* x,
                                             size_t rows, size_t features,
                                             discriminant_output output, double* out,
                                             size_t columns, size_t threads) {
  const discriminant_table table = dense_table(x, rows, features);
  return discriminant_score_table(model, &table, output, out, columns, threads);
}

discriminant_status discriminant_score_batch_float(const discriminant_model* model, const float* x,
                                                   size_t rows, size_t features,
                                                   discriminant_output output, double* out,
                                                   size_t columns, size_t threads) {
  const discriminant_table table = dense_table(x, rows, features);
  return discriminant_score_table(model, &table, output, out, columns, threads);
}

namespace {

// The rest reads a model's parameters, or makes a model from parameters or from another model.

void copy_out(const std::vector<double>& values, double* out, std::size_t count, const char* what) {
  check_count(count, values.size(), what);
  std::copy(values.begin(), values.end(), not_null(out));
}

template <class T>
discriminant_status adapted(const discriminant_model* handle, const T* x, std::size_t rows,
                            std::size_t features, const std::int32_t* classes, double keep_means,
                            double keep_covariance, std::size_t threads,
                            discriminant_model** result) {
  return create(result, [&] {
    const Model& model = not_null(handle)->model;
    const Options& options = handle->description.options;
    const Execution execution{threads, {}};
    check_count(features, model.features(), "features");
    const discriminant_table given = dense_table(x, rows, features);
    const Table table = table_of(&given);
    ModelFile description = handle->description;
    description.outliers.reset();
    const Keep keep = keep_of(keep_means, keep_covariance, classes != nullptr);
    if (classes == nullptr)
      return handle_of({recentre(model, table, keep.means, execution), {}}, description);
    const Scatter scatter = keep.covariance == 1 ? Scatter::diagonal : scatter_for(options);
    const Statistics fresh({table, class_indices(classes)}, model.classes(), scatter, execution);
    return handle_of(adapt(model, fresh, options, keep, execution), description);
  });
}

}  // namespace

discriminant_status discriminant_means(const discriminant_model* model, double* out, size_t count) {
  return guarded([&] { copy_out(not_null(model)->model.means(), out, count, "means"); });
}

discriminant_status discriminant_priors(const discriminant_model* model, double* out,
                                        size_t count) {
  return guarded([&] { copy_out(not_null(model)->model.priors(), out, count, "priors"); });
}

discriminant_status discriminant_coefficients(const discriminant_model* model, double* coefficients,
                                              size_t count, double* intercepts, size_t columns) {
  return guarded([&] {
    const LinearForm form = not_null(model)->model.linear_form();
    copy_out(form.coefficients, coefficients, count, "coefficients");
    copy_out(form.intercepts, intercepts, columns, "intercepts");
  });
}

discriminant_status discriminant_from_parameters(discriminant_kind kind, size_t features,
                                                 size_t classes, const double* means,
                                                 const double* covariances, const double* priors,
                                                 const char* const* labels,
                                                 discriminant_model** model) {
  return create(model, [&] {
    ModelFile description;
    Options& options = description.options;
    options.kind = static_cast<Kind>(kind);
    check_options(options, classes);
    Parameters parameters =
        parameters_from(options.kind, features, classes, not_null(means), not_null(covariances));
    if (priors != nullptr) options.decision.priors.emplace(priors, priors + classes);
    if (labels != nullptr)
      description.labels = texts_in(labels, classes, classes, Subject::class_index);
    check_labels(description.labels, classes);
    return handle_of(from_parameters(std::move(parameters), options.decision), description);
  });
}

discriminant_status discriminant_with_reject(const discriminant_model* model, const char* label,
                                             double min_posterior, double max_distance,
                                             discriminant_model** result) {
  return create(result, [&] {
    ModelFile description = not_null(model)->description;
    Decision decision = model->model.decision();
    for (Decision* each : {&decision, &description.options.decision})
      set_rejection(*each, label, min_posterior, max_distance);
    return handle_of({model->model.with_decision(decision), {}}, std::move(description));
  });
}

discriminant_status discriminant_with_reveal_rows(const discriminant_model* model,
                                                  discriminant_model** result) {
  return create(result, [&] {
    discriminant_model copy = *not_null(model);
    copy.description.reveal_rows = true;
    return copy;
  });
}

discriminant_status discriminant_marginal(const discriminant_model* model, const size_t* features,
                                          size_t count, discriminant_model** result) {
  return create(result, [&] {
    const auto columns = columns_in(features, count, not_null(model)->model.features());
    const Model marginal = model->model.marginal(columns);
    return handle_of({marginal, {}}, marginal_description(model->description, columns));
  });
}

discriminant_status discriminant_adapt(const discriminant_model* model, const double* x,
                                       size_t rows, size_t features, const int32_t* class_indices,
                                       double keep_means, double keep_covariance, size_t threads,
                                       discriminant_model** result) {
  return adapted(model, x, rows, features, class_indices, keep_means, keep_covariance, threads,
                 result);
}

discriminant_status discriminant_adapt_float(const discriminant_model* model, const float* x,
                                             size_t rows, size_t features,
                                             const int32_t* class_indices, double keep_means,
                                             double keep_covariance, size_t threads,
                                             discriminant_model** result) {
  return adapted(model, x, rows, features, class_indices, keep_means, keep_covariance, threads,
                 result);
}
