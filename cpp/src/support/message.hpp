#pragma once

// Builds the text of an error or warning, and records which rows, columns, classes and options it
// names, so that a front end can put the user's names in their place.
//
// In a format string each {} takes one argument. Backticks mark an option's name and are not shown.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <vector>

#include "discriminant/errors.hpp"

namespace discriminant::detail {

using Cause = Diagnosis::Cause;
using Subject = Culprits::Subject;

struct Message {
  std::string text;
  Culprits culprits;

  /// The message of an exception that this library threw.
  static Message of(const Diagnosis& error);
  static Message of(const Warning& warning) { return {warning.message, warning.culprits}; }

  Message& operator+=(const Message& more);

  /// The same message, with each index i of that subject replaced by `number(i)`.
  [[nodiscard]] Message renumbered(Subject changed,
                                   const std::function<std::size_t(std::size_t)>& number) const;
};

/// The value for one {}. It borrows its text, so a check that passes allocates nothing.
class Argument {
 public:
  // NOLINTBEGIN(misc-explicit-constructor): a call lists its arguments as plain values
  Argument(const char* text) : type_(Type::text), text_(text) {}
  Argument(const Message& message) : type_(Type::message), message_(&message) {}
  Argument(double real) : type_(Type::real), real_(real) {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Argument(Integer integer)
      : type_(std::is_signed_v<Integer> ? Type::integer : Type::count),
        count_(static_cast<std::uint64_t>(integer)) {}
  // NOLINTEND(misc-explicit-constructor)
  Argument(Subject subject, std::size_t index)
      : type_(Type::mention), subject_(subject), count_(index) {}

  [[nodiscard]] Message to_message() const;

 private:
  enum class Type { text, message, real, integer, count, mention };

  Type type_;
  Subject subject_ = Subject::row;
  const char* text_ = nullptr;
  const Message* message_ = nullptr;
  double real_ = 0;
  std::uint64_t count_ = 0;
};

// Arguments that print as "row 3", "column 3", "class 3" and so on, and are recorded in `Culprits`.
inline Argument row_named(std::size_t i) { return {Subject::row, i}; }
inline Argument column_named(std::size_t j) { return {Subject::column, j}; }
inline Argument class_named(std::size_t k) { return {Subject::class_index, k}; }
inline Argument fold_named(std::size_t i) { return {Subject::fold, i}; }
inline Argument group_named(std::size_t i) { return {Subject::group, i}; }

/// A list such as "column 1, column 4 and 20 more".
Message list_of(Subject subject, const std::vector<std::size_t>& indices);

/// Throws `std::logic_error` unless there is one argument for each {}.
Message format_list(const char* text, std::initializer_list<Argument> arguments);

template <class... Arguments>
Message format(const char* text, const Arguments&... arguments) {
  return format_list(text, {Argument(arguments)...});
}

/// Throws the type of exception that goes with the cause.
[[noreturn]] void fail(Cause cause, const Message& message);
[[noreturn]] void fail_list(Cause cause, const char* text,
                            std::initializer_list<Argument> arguments);

template <class... Arguments>
[[noreturn]] void fail(Cause cause, const char* text, const Arguments&... arguments) {
  fail_list(cause, text, {Argument(arguments)...});
}

template <class... Arguments>
void require(bool met, Cause cause, const char* text, const Arguments&... arguments) {
  if (!met) fail(cause, text, arguments...);
}

inline Warning warning_of(Warning::Cause cause, const Message& message) {
  return {cause, message.text, message.culprits};
}

template <class... Arguments>
Warning warning_of(Warning::Cause cause, const char* text, const Arguments&... arguments) {
  return warning_of(cause, format(text, arguments...));
}

}  // namespace discriminant::detail
