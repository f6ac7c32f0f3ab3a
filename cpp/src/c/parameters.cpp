// The C functions that read a model's parameters, or make a model from some or from another.

#include "gaussian/parameters.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "c/description.hpp"
#include "statistics/limits.hpp"

using namespace discriminant;
using namespace discriminant::detail;

namespace {

void copy_out(const std::vector<double>& values, double* out, std::size_t count, const char* what) {
  check_count(count, values.size(), what);
  std::copy(values.begin(), values.end(), not_null(out));
}

template <class T>
discriminant_status adapted(const discriminant_model* handle, const T* x, std::size_t rows,
                            std::size_t features, const std::int32_t* classes, Keep keep,
                            std::size_t threads, discriminant_model** result) {
  return create(result, [&] {
    const Model& model = not_null(handle)->model;
    const Options& options = handle->description.options;
    const Execution execution{threads, {}};
    check_count(features, model.features(), "features");
    const Table table = table_of(x, rows, features);
    ModelFile description = handle->description;
    description.outliers.reset();
    if (classes == nullptr) {
      require(keep.covariance == 1, Cause::argument,
              "without class indices the covariances stay; give keep_covariance as 1");
      return handle_of({recentre(model, table, keep.means, execution), {}}, description);
    }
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
    const std::set<std::string> distinct(description.labels.begin(), description.labels.end());
    require(distinct.size() == description.labels.size(), Cause::label,
            "there must be a distinct label for each class, or none");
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

discriminant_status discriminant_marginal(const discriminant_model* model, const size_t* features,
                                          size_t count, discriminant_model** result) {
  return create(result, [&] {
    const std::size_t all = not_null(model)->model.features();
    if (count > all) check_count(count, all, "features or fewer");
    const std::vector listed(count == 0 ? features : not_null(features), features + count);
    const Model marginal = model->model.marginal(listed);
    ModelFile description = model->description;
    description.outliers.reset();
    description.metadata = label_type_in(description.metadata);
    if (!description.feature_names.empty()) {
      description.feature_names.clear();
      for (const std::size_t j : listed)
        description.feature_names.push_back(model->description.feature_names[j]);
    }
    return handle_of({marginal, {}}, std::move(description));
  });
}

discriminant_status discriminant_adapt(const discriminant_model* model, const double* x,
                                       size_t rows, size_t features, const int32_t* class_indices,
                                       double keep_means, double keep_covariance, size_t threads,
                                       discriminant_model** result) {
  return adapted(model, x, rows, features, class_indices, {keep_means, keep_covariance}, threads,
                 result);
}

discriminant_status discriminant_adapt_float(const discriminant_model* model, const float* x,
                                             size_t rows, size_t features,
                                             const int32_t* class_indices, double keep_means,
                                             double keep_covariance, size_t threads,
                                             discriminant_model** result) {
  return adapted(model, x, rows, features, class_indices, {keep_means, keep_covariance}, threads,
                 result);
}
