#pragma once

#include <cstddef>
#include <vector>

#include "file/fields.hpp"
#include "statistics/held_rows.hpp"

namespace discriminant::detail {

/// The held rows of a file. Its model and statistics refer to them by number, and so share them.
class RowBlocks {
 public:
  explicit RowBlocks(std::size_t features) : features_(features) {}

  /// Writes the number of these rows, which join the blocks if they are new.
  void refer(FieldWriter& out, const HeldRows& rows);
  /// Reads such a number.
  const HeldRows& referred(FieldReader& in) const;

  [[nodiscard]] bool empty() const { return blocks_.empty(); }
  void write(FieldWriter& out) const;
  void read(FieldReader& in);

 private:
  std::size_t features_;
  std::vector<HeldRows> blocks_;
};

}  // namespace discriminant::detail
