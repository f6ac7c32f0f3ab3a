#include "file/fields.hpp"

#include "support/pieces.hpp"

namespace discriminant::detail {

void FieldWriter::append(const void* from, std::size_t size) {
  size_ += size;
  if (bytes_ == nullptr) return;
  in_pieces(size, runner_, [&](std::size_t first, std::size_t count) {
    bytes_->append(static_cast<const char*>(from) + first, count);
  });
}

void FieldReader::reals(double* out, std::size_t count) {
  in_pieces(count, *runner_, [&](std::size_t first, std::size_t piece) {
    std::memcpy(out + first, take(piece, 8), piece * 8);
  });
}

std::vector<double> FieldReader::reals(std::size_t count) {
  expect(count, 8);
  auto values = zeros<std::vector<double>>(count, *runner_);
  reals(values.data(), count);
  return values;
}

}  // namespace discriminant::detail
