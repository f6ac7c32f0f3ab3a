#pragma once

#include "discriminant/model.hpp"
#include "file/fields.hpp"
#include "gaussian/gaussians.hpp"

namespace discriminant::detail {

/// A model as it was read: neither checked nor factored.
struct StoredModel {
  Decision decision;
  Gaussians gaussians;
};

void write_model(FieldWriter& out, const Model& model);
StoredModel read_model(FieldReader& in, Size size, Kind kind);

}  // namespace discriminant::detail
