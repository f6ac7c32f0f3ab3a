#pragma once

#include <string>
#include <vector>

#include "support/message.hpp"

namespace discriminant::detail {

bool is_utf8(const std::string& text);
/// Throws `InputError` for the first of these classes' or columns' names that is not UTF-8.
void check_utf8(const std::vector<std::string>& names, Subject subject);

}  // namespace discriminant::detail
