#pragma once

#include "discriminant/model.hpp"
#include "file/fields.hpp"
#include "file/row_blocks.hpp"
#include "gaussian/gaussians.hpp"

namespace discriminant::detail {

/// A model as it was read: neither checked nor factored.
struct StoredModel {
  Decision decision;
  Gaussians gaussians;
};

/// Covariances of low rank refer to `blocks`.
void write_model(FieldWriter& out, const Model& model, RowBlocks& blocks);
/// Reads covariances of low rank if there are `blocks`, and otherwise those of format 1.
StoredModel read_model(FieldReader& in, Size size, Kind kind, const RowBlocks* blocks);

}  // namespace discriminant::detail
