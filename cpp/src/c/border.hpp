#pragma once

// What the C functions share: their handles, and the wall that exceptions stop at.

#include <filesystem>
#include <memory>
#include <string>

#include "discriminant/discriminant.h"
#include "discriminant/discriminant.hpp"
#include "support/message.hpp"

// NOLINTNEXTLINE(*-member-init): a model has no default
struct discriminant_model {
  discriminant::Model model;
  discriminant::ModelFile description;  // with no model or statistics of its own
  std::string warnings;
};

namespace discriminant::detail {

/// Records the exception in flight as this thread's last error.
discriminant_status record_failure() noexcept;
discriminant_status record_failure(discriminant_status status, const char* message) noexcept;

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

template <class T>
Table table_of(const T* x, std::size_t rows, std::size_t features) {
  constexpr double most_cells = 0x1p45;  // 256 TiB, past any address space in use
  require(static_cast<double>(rows) * static_cast<double>(features) < most_cells, Cause::limit,
          "{} rows of {} values are more than any memory holds; check the count", rows, features);
  return row_major(rows == 0 ? x : not_null(x), rows, features);
}

inline void check_count(std::size_t given, std::size_t expected, const char* what) {
  if (given != expected) fail(Cause::shape, "expected {} {}, not {}", expected, what, given);
}

constexpr discriminant_status status_of(Status status) {
  if (status == Status::not_finite) return DISCRIMINANT_NOT_FINITE;
  if (status == Status::no_memory) return DISCRIMINANT_NO_MEMORY;
  return status == Status::ok ? DISCRIMINANT_OK : DISCRIMINANT_UNSUPPORTED;
}

}  // namespace discriminant::detail
