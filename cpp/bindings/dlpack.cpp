// Reads bfloat16 through DLPack. NumPy reads every other type, but has none for these values.

#include "common.hpp"

namespace discriminant::python {
namespace {

/// The start of what an unversioned DLPack capsule points to. Strides count values, not bytes.
struct DLTensor {
  const char* data;
  std::int32_t device_type;
  std::int32_t device_id;
  std::int32_t dimensions;
  std::uint8_t type_code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;  ///< null if the values are dense and row-major
  std::uint64_t byte_offset;
};

/// A read-only view that keeps the capsule alive, or None unless it holds bfloat16 in main memory.
py::object bfloat16_array(const py::capsule& capsule) {
  constexpr int cpu = 1;
  constexpr int bfloat = 4;
  const auto* tensor = static_cast<DLTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (tensor == nullptr) throw py::error_already_set();
  if (tensor->device_type != cpu || tensor->type_code != bfloat || tensor->bits != 16 ||
      tensor->lanes != 1)
    return py::none();
  const Shape shape(tensor->shape, tensor->shape + tensor->dimensions);
  Shape strides;
  for (std::size_t axis = 0; tensor->strides != nullptr && axis < shape.size(); ++axis)
    strides.push_back(2 * tensor->strides[axis]);
  py::array view(bfloat16_record(), shape, strides, tensor->data + tensor->byte_offset, capsule);
  view.attr("setflags")(false);
  return view;
}

}  // namespace

py::dtype bfloat16_record() {
  py::list fields;
  fields.append(py::make_tuple("bfloat16", "u2"));
  return py::dtype::from_args(fields);
}

void bind_dlpack(py::module_& module) { module.def("bfloat16_array", &bfloat16_array); }

}  // namespace discriminant::python
