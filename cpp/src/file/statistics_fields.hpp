#pragma once

#include "discriminant/statistics.hpp"
#include "file/fields.hpp"

namespace discriminant::detail {

void write_statistics(FieldWriter& out, const Statistics& statistics);
Statistics read_statistics(FieldReader& in, Size size);

}  // namespace discriminant::detail
