#pragma once

// What the C functions share: the model handle, argument checks, and the error handling that turns
// every C++ exception into a status.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "discriminant/discriminant.h"
#include "discriminant/discriminant.hpp"
#include "support/message.hpp"

// NOLINTNEXTLINE(*-member-init): a model has no default
struct discriminant_model {
  discriminant::Model model;
  discriminant::ModelFile description;  // labels, names, options and metadata only
  std::string warnings;
};

namespace discriminant::detail {

/// Call this in a catch block. It records the current exception as this thread's last error, and
/// returns its status.
discriminant_status record_failure() noexcept;
discriminant_status record_failure(discriminant_status status, const char* message) noexcept;

/// Runs `body()`, and returns the status of any exception that it throws.
template <class Body>
discriminant_status guarded(const Body& body) noexcept {
  try {
    body();
    return DISCRIMINANT_OK;
  } catch (...) {
    return record_failure();
  }
}

template <class T>
T* not_null(T* pointer) {
  if (pointer == nullptr) fail(Cause::argument, "an argument is null");
  return pointer;
}

/// Sets `*handle` to `make()`, or to null if that throws.
template <class Handle, class Make>
discriminant_status create(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    *not_null(handle) = nullptr;
    *handle = std::make_unique<Handle>(make()).release();
  });
}

inline std::filesystem::path path_of(const char* path) {
  return std::filesystem::u8path(not_null(path));
}

inline Table table_of(const discriminant_table* given) {
  constexpr double max_values = 0x1p45;  // 256 TiB, past any address space in use
  const auto [data, rows, features, row_stride, feature_stride, type] = *not_null(given);
  require(static_cast<double>(rows) * static_cast<double>(features) < max_values, Cause::limit,
          "{} rows of {} values are more than any memory holds; check the count", rows, features);
  static_assert(static_cast<int>(Precision::uint64) == DISCRIMINANT_UINT64);
  require(type >= 0 && type <= DISCRIMINANT_UINT64, Cause::argument, "the type {} is unknown",
          type);
  return {rows == 0 ? data : not_null(data), rows, features, row_stride, feature_stride,
          static_cast<Precision>(type)};
}

template <class T>
discriminant_table dense_table(const T* x, std::size_t rows, std::size_t features) {
  const Table table = row_major(x, rows, features);
  return {x,
          rows,
          features,
          table.row_stride,
          table.column_stride,
          static_cast<std::int32_t>(table.precision)};
}

inline void check_count(std::size_t given, std::size_t expected, const char* what) {
  if (given != expected) fail(Cause::shape, "expected {} {}, not {}", expected, what, given);
}

constexpr discriminant_status status_of(Status status) {
  if (status == Status::not_finite) return DISCRIMINANT_NOT_FINITE;
  if (status == Status::no_memory) return DISCRIMINANT_NO_MEMORY;
  return status == Status::ok ? DISCRIMINANT_OK : DISCRIMINANT_UNSUPPORTED;
}

// Labels, feature names and other metadata, which a handle keeps in a `ModelFile`.

/// Copies `count` C strings. Throws unless they are UTF-8 and `count` is 0 or `expected`.
std::vector<std::string> texts_in(const char* const* texts, std::size_t count, std::size_t expected,
                                  Subject subject);
const char* text_at(const std::vector<std::string>& texts, std::size_t i);
const char* label_at(const ModelFile& description, const Decision& decision, std::int32_t index);

/// Sets the reject option from the arguments of `discriminant_with_reject`.
void set_rejection(Decision& decision, const char* label, double min_posterior,
                   double max_distance);

/// Reduces the Python package's JSON metadata to the type of the labels. The rest does not apply to
/// a model with other features or classes.
std::string label_type_in(const std::string& metadata);

/// The features that a marginal keeps, and the description with only their names.
std::vector<std::size_t> columns_in(const std::size_t* features, std::size_t count,
                                    std::size_t all);
ModelFile marginal_description(ModelFile description, const std::vector<std::size_t>& columns);

/// Reads the arguments of `discriminant_adapt`.
Keep keep_of(double means, double covariance, bool has_classes);

discriminant_model handle_of(const Solution& solution, ModelFile description);
/// Implements `discriminant_save_memory` for any file.
void save_to_memory(const ModelFile& file, void* bytes, std::size_t capacity, std::size_t* size);

}  // namespace discriminant::detail
