#include "support/message.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <string_view>

#include "discriminant/errors.hpp"

namespace discriminant::detail {
namespace {

Message mention(Subject subject, std::size_t index, std::string text) {
  const std::size_t length = text.size();
  return {std::move(text), {{{subject, index, 0, length}}}};
}

}  // namespace

Message Message::of(const Diagnosis& error) {
  return {dynamic_cast<const std::exception&>(error).what(), error.culprits()};
}

Message& Message::operator+=(const Message& more) {
  for (Culprits::Mention moved : more.culprits.mentions) {
    moved.offset += text.size();
    culprits.mentions.push_back(moved);
  }
  text += more.text;
  return *this;
}

Message Message::renumbered(Subject changed,
                            const std::function<std::size_t(std::size_t)>& number) const {
  Message result;
  std::size_t done = 0;
  for (const auto& [subject, index, offset, length] : culprits.mentions) {
    result.text += text.substr(done, offset - done);
    result += subject == changed ? Argument(subject, number(index)).to_message()
                                 : mention(subject, index, text.substr(offset, length));
    done = offset + length;
  }
  result.text += text.substr(done);
  return result;
}

Message Argument::to_message() const {
  switch (type_) {
    case Type::text:
      return {text_, {}};
    case Type::message:
      return *message_;
    case Type::integer:
      return {std::to_string(static_cast<std::int64_t>(count_)), {}};
    case Type::count:
      return {std::to_string(count_), {}};
    case Type::real: {
      std::array<char, 32> digits{};
      static_cast<void>(std::snprintf(
          digits.data(), digits.size(),
          real_ == std::floor(real_) && std::abs(real_) < 1e12 ? "%.15g" : "%.7g", real_));
      return {digits.data(), {}};
    }
    case Type::mention:
      break;
  }
  constexpr std::array nouns = {"row ", "column ", "class ", "", "fold ", "group ", "problem "};
  return mention(subject_, static_cast<std::size_t>(count_),
                 nouns.at(static_cast<std::size_t>(subject_)) + std::to_string(count_));
}

Message list_of(Subject subject, const std::vector<std::size_t>& indices) {
  constexpr std::size_t max_listed = 10;
  Message list;
  for (std::size_t i = 0; i < indices.size() && i < max_listed; ++i) {
    list += format(i == 0 ? "{}" : ", {}", Argument(subject, indices[i]));
  }
  if (indices.size() > max_listed) list += format(" and {} more", indices.size() - max_listed);
  return list;
}

Message format_list(const char* text, std::initializer_list<Argument> arguments) {
  std::string_view rest = text;
  if (static_cast<std::size_t>(std::count(rest.begin(), rest.end(), '{')) != arguments.size())
    throw std::logic_error(text);
  Message message;
  const Argument* next = arguments.begin();
  for (std::size_t open = 0; (open = rest.find_first_of("{`")) != std::string_view::npos;) {
    const std::size_t close = rest.find_first_of("}`", open + 1);
    message.text += rest.substr(0, open);
    message += rest[open] == '{' ? (next++)->to_message()
                                 : mention(Subject::option, 0,
                                           std::string(rest.substr(open + 1, close - open - 1)));
    rest.remove_prefix(close + 1);
  }
  message.text += rest;
  return message;
}

void fail(Cause cause, const Message& message) {
  const Diagnosis diagnosis(cause, message.culprits);
  if (cause == Cause::singular) throw SingularError(message.text, diagnosis);
  if (cause == Cause::not_finite) throw NotFiniteError(message.text, diagnosis);
  if (cause == Cause::file) throw FormatError(message.text, diagnosis);
  throw InputError(message.text, diagnosis);
}

void fail_list(Cause cause, const char* text, std::initializer_list<Argument> arguments) {
  fail(cause, format_list(text, arguments));
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

std::optional<std::size_t> first_named(const Culprits& culprits, Culprits::Subject subject) {
  for (const Culprits::Mention& mention : culprits.mentions) {
    if (mention.subject == subject) return mention.index;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> Culprits::row() const { return first_named(*this, Subject::row); }
std::optional<std::size_t> Culprits::column() const { return first_named(*this, Subject::column); }
std::optional<std::size_t> Culprits::class_index() const {
  return first_named(*this, Subject::class_index);
}

Diagnosis::Diagnosis(Cause cause, Culprits culprits)
    : cause_(cause), culprits_(std::make_shared<const Culprits>(std::move(culprits))) {}
Diagnosis::~Diagnosis() = default;

const Culprits& Diagnosis::culprits() const {
  static const Culprits none;
  return culprits_ ? *culprits_ : none;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
