#pragma once

#include "discriminant/statistics.hpp"
#include "file/fields.hpp"
#include "file/row_blocks.hpp"

namespace discriminant::detail {

/// Statistics that hold rows refer to `blocks`.
void write_statistics(FieldWriter& out, const Statistics& statistics, RowBlocks& blocks);
/// Reads statistics that hold rows if there are `blocks`, and otherwise those of format 1.
Statistics read_statistics(FieldReader& in, Size size, const RowBlocks* blocks, TaskRunner& runner);

}  // namespace discriminant::detail
