#pragma once

// The fields of a model file's body. Each takes a multiple of 8 bytes.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "support/task_runner.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {

struct Size {
  std::size_t features;
  std::size_t classes;
};

constexpr std::size_t padding_after(std::size_t bytes) { return (8 - (bytes % 8)) % 8; }

/// Appends to some bytes, or without any, only counts them.
class FieldWriter {
 public:
  FieldWriter(std::string* bytes, TaskRunner& runner) : bytes_(bytes), runner_(runner) {}

  /// How many bytes it has written or counted.
  [[nodiscard]] std::size_t size() const { return size_; }

  void integer(std::uint64_t value) { append(&value, sizeof value); }
  void flag(bool value) { integer(value ? 1 : 0); }
  void real(double value) { append(&value, sizeof value); }
  void reals(const double* values, std::size_t count) { append(values, count * sizeof(double)); }
  void reals(const std::vector<double>& values) { reals(values.data(), values.size()); }
  void text(const std::string& value) {
    constexpr std::uint64_t padding = 0;
    integer(value.size());
    append(value.data(), value.size());
    append(&padding, padding_after(value.size()));
  }
  /// What `write()` appends, after its length in bytes.
  template <class Write>
  void sized(const Write& write) {
    integer(0);
    const std::size_t start = size_;
    write();
    const std::uint64_t length = size_ - start;
    if (bytes_ != nullptr)
      std::memcpy(&(*bytes_)[bytes_->size() - length - sizeof length], &length, sizeof length);
  }

 private:
  void append(const void* from, std::size_t size);

  std::string* bytes_;
  TaskRunner& runner_;
  std::size_t size_ = 0;
};

/// Throws `InputError` at a bad field. It allocates no more than the bytes that remain can fill.
class FieldReader {
 public:
  FieldReader(std::string_view bytes, TaskRunner& runner) : rest_(bytes), runner_(&runner) {}

  std::size_t integer(std::uint64_t most) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(1, 8), 8);
    if (value > most) fail<errors::field_range>("a count or code");
    return static_cast<std::size_t>(value);
  }
  /// The length of a list whose items take at least `item_bytes` each.
  std::size_t count(std::size_t item_bytes) { return integer(rest_.size() / item_bytes); }
  bool flag() { return integer(1) == 1; }
  double real() {
    double value = 0;
    reals(&value, 1);
    return value;
  }
  void reals(double* out, std::size_t count);
  std::vector<double> reals(std::size_t count);
  std::string text() {
    const std::size_t size = count(1);
    return {take(size + padding_after(size), 1), size};
  }
  /// A reader of as many bytes as the next integer says.
  FieldReader sized() {
    const std::size_t size = count(1);
    if (size % 8 != 0) fail<errors::field_range>("a length");
    return {{take(size, 1), size}, *runner_};
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  void expect(std::uint64_t count, std::size_t item_bytes) const {
    if (count > rest_.size() / item_bytes) fail<errors::fields_end_early>();
  }
  void expect_end() const {
    if (!rest_.empty()) fail<errors::fields_left_over>();
  }

 private:
  const char* take(std::size_t count, std::size_t item_bytes) {
    expect(count, item_bytes);
    const char* start = rest_.data();
    rest_.remove_prefix(count * item_bytes);
    return start;
  }

  std::string_view rest_;
  TaskRunner* runner_;
};

}  // namespace discriminant::detail
