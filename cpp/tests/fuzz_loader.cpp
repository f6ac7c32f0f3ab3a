// A libFuzzer harness, run by `make fuzz`. Each input is loaded as it is, and again with a valid
// header and checksum, so that the fuzzer reaches the parser of the body and the code that uses its
// result.

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "discriminant/discriminant.hpp"
#include "file/encoding.hpp"

using namespace discriminant;

namespace {

void use(const Model& model) {
  const std::vector<double> row(model.features(), 0.5);
  std::vector<double> out(model.classes());
  std::int32_t k = 0;
  static_cast<void>(model.predict_one(row.data(), &k));
  if (k < 0 || static_cast<std::size_t>(k) >= model.classes()) std::abort();
  static_cast<void>(model.score_one(row.data(), Output::log_density, out.data()));
  model.score(row_major(row.data(), 1, row.size()), Output::decision, out.data());
  if (!is_quadratic(model.kind())) Projection{model};
}

void resume(const ModelFile& file) {
  Learner learner(*file.statistics, file.options);
  std::vector<double> row(learner.features());
  for (std::size_t step = 0; step < 3; ++step) {
    row[step % row.size()] += 1;
    auto k = static_cast<std::int32_t>(step % learner.classes());
    learner.learn_one(row.data(), k);
    static_cast<void>(learner.predict_one(row.data(), &k));
  }
  use(learner.solution().model);
}

template <class Call>
void allowing_refusal(const Call& call) {
  try {
    call();
  } catch (const InputError&) {
  } catch (const SingularError&) {
  }
}

void try_loading(const std::string& bytes) {
  ModelFile file;
  try {
    file = from_bytes(bytes.data(), bytes.size(), {1, {}});
  } catch (const FormatError&) {
    return;
  }
  file.reveal_rows = true;
  const std::string again = to_bytes(file);
  ModelFile reloaded = from_bytes(again.data(), again.size());
  reloaded.reveal_rows = true;
  if (to_bytes(reloaded) != again) std::abort();
  if (file.model) allowing_refusal([&] { use(*file.model); });
  if (file.statistics) allowing_refusal([&] { resume(file); });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  try_loading(bytes);
  if (size < detail::header_bytes + detail::checksum_bytes) return 0;
  bytes.resize(size - detail::checksum_bytes);
  const Execution execution;
  detail::TaskRunner runner(execution);
  const auto version = std::clamp<std::uint64_t>(data[8], 1, format_version);
  detail::add_header_and_checksum(bytes, version, runner);
  try_loading(bytes);
  return 0;
}
