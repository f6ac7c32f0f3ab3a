#include "file/row_blocks.hpp"

#include <algorithm>
#include <cmath>

#include "statistics/limits.hpp"

namespace discriminant::detail {

void RowBlocks::refer(FieldWriter& out, const HeldRows& rows) {
  const auto found = std::find_if(blocks_.begin(), blocks_.end(), [&](const HeldRows& block) {
    return block.shares_with(rows) || (block.count() == 0 && rows.count() == 0);
  });
  out.integer(static_cast<std::uint64_t>(found - blocks_.begin()));
  if (found == blocks_.end()) blocks_.push_back(rows);
}

const HeldRows& RowBlocks::referred(FieldReader& in) const {
  const std::size_t number = in.integer(blocks_.size());
  check_field(number < blocks_.size(), "a block of rows");
  return blocks_[number];
}

void RowBlocks::write(FieldWriter& out) const {
  out.integer(blocks_.size());
  for (const HeldRows& block : blocks_) {
    out.integer(block.count());
    for (std::size_t i = 0; i < block.count(); ++i) out.reals(block.row(i), features_);
  }
}

void RowBlocks::read(FieldReader& in) {
  check_field(features_ > most_narrow_features, "the width of the rows");
  for (std::size_t left = in.count(8); left > 0; --left) {
    const std::size_t count = in.count(8 * features_);
    HeldRows& block = blocks_.emplace_back(features_);
    block.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      double* row = block.grow(1);
      in.reals(row, features_);
      check_finite_fields(row, features_);
    }
  }
}

}  // namespace discriminant::detail
