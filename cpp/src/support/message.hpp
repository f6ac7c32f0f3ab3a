#pragma once

// How a wording of support/wordings.hpp becomes a message or an exception.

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

struct Wording {
  Cause cause;
  /// Each {} takes one part. Backticks mark an option's name, and are not shown.
  const char* text;
};

struct Message {
  std::string text;
  Culprits culprits;

  /// That of an exception which this library threw.
  static Message of(const Diagnosis& error);
  Message& operator+=(const Message& more);
  /// The same, with class k called `number(k)`.
  [[nodiscard]] Message renumbered(const std::function<std::size_t(std::size_t)>& number) const;
};

/// What fills a {}. It borrows, so that a call that may fail stays small.
class Part {
 public:
  // NOLINTBEGIN(misc-explicit-constructor): a call lists its parts as plain values
  Part(const char* text) : type_(Type::text), text_(text) {}
  Part(const Message& message) : type_(Type::message), message_(&message) {}
  Part(double real) : type_(Type::real), real_(real) {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Part(Integer integer)
      : type_(std::is_signed_v<Integer> ? Type::integer : Type::count),
        count_(static_cast<std::uint64_t>(integer)) {}
  // NOLINTEND(misc-explicit-constructor)
  Part(Subject subject, std::size_t index)
      : type_(Type::mention), subject_(subject), count_(index) {}

  [[nodiscard]] Message spelled() const;

 private:
  enum class Type { text, message, real, integer, count, mention };
  Type type_;
  Subject subject_ = Subject::row;
  const char* text_ = nullptr;
  const Message* message_ = nullptr;
  double real_ = 0;
  std::uint64_t count_ = 0;
};

// These read "row 3", "column 3", "class 3" and "fold 3".
inline Part row_named(std::size_t i) { return {Subject::row, i}; }
inline Part column_named(std::size_t j) { return {Subject::column, j}; }
inline Part class_named(std::size_t k) { return {Subject::class_index, k}; }
inline Part fold_named(std::size_t i) { return {Subject::fold, i}; }

/// "column 1, column 4 and 20 more".
Message list_of(Subject subject, const std::vector<std::size_t>& indices);

Message fill(const char* text, std::initializer_list<Part> parts);
/// Throws the type of exception that goes with the cause.
[[noreturn]] void fail(Cause cause, const Message& message);
[[noreturn]] void fail(const Wording& wording, std::initializer_list<Part> parts);

constexpr std::size_t holes_in(const char* text) {
  std::size_t holes = 0;
  for (; *text != '\0'; ++text) holes += *text == '{' ? 1 : 0;
  return holes;
}

template <const char* const& text, class... Parts>
Message say(const Parts&... parts) {
  static_assert(holes_in(text) == sizeof...(parts));
  return fill(text, {Part(parts)...});
}

template <const Wording& wording, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  static_assert(holes_in(wording.text) == sizeof...(parts));
  fail(wording, {Part(parts)...});
}

template <const Wording& wording, class... Parts>
void require(bool met, const Parts&... parts) {
  if (!met) fail<wording>(parts...);
}

}  // namespace discriminant::detail
