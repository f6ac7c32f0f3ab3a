#include "discriminant/labels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "discriminant/statistics.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

// 2^64 over the golden ratio. Its multiples spread consecutive integers without collisions.
constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;

/// A label that fits in a word is its own key.
template <class Word>
struct ExactKey {
  static constexpr bool exact = true;
  std::uint64_t value;

  static ExactKey of(const char* label, std::size_t /*width*/) {
    Word word = 0;
    std::memcpy(&word, label, sizeof word);
    return {word};
  }
};

struct HashedKey {
  static constexpr bool exact = false;
  std::uint64_t value;

  static HashedKey of(const char* label, std::size_t width) {
    std::uint64_t hash = 0;
    const auto mix = [&hash](std::uint64_t word) {
      hash = (hash ^ word) * golden;
      hash ^= hash >> 29U;
    };
    std::size_t i = 0;
    for (; i + 8 <= width; i += 8) mix(ExactKey<std::uint64_t>::of(label + i, 8).value);
    for (; i + 4 <= width; i += 4) mix(ExactKey<std::uint32_t>::of(label + i, 4).value);
    for (; i < width; ++i) mix(static_cast<unsigned char>(label[i]));
    return {hash};
  }
};

template <class Body>
void with_key_type(std::size_t width, const Body& body) {
  switch (width) {
    case 1:
      return body(ExactKey<std::uint8_t>{});
    case 2:
      return body(ExactKey<std::uint16_t>{});
    case 4:
      return body(ExactKey<std::uint32_t>{});
    case 8:
      return body(ExactKey<std::uint64_t>{});
    default:
      return body(HashedKey{});
  }
}

}  // namespace

/// The hash table behind a `LabelIndex`.
class LabelTable {
 public:
  LabelTable(const Labels& labels, const Execution& execution);

  [[nodiscard]] const std::vector<std::size_t>& first_rows() const { return first_rows_; }
  void assign(const std::vector<std::int32_t>& classes);
  void read(std::size_t first, std::size_t count, std::int32_t* out) const;

 private:
  static constexpr std::size_t few = 8;  // rows looked up per branch

  struct Slot {
    std::uint64_t key = 0;
    std::int32_t label = -1;
    std::int32_t assigned = -1;
  };

  template <class Key>
  [[nodiscard]] std::size_t find(Key key, const char* label) const;
  template <class Key>
  [[nodiscard]] std::int32_t class_of(const char* label) const;
  template <class Key, class Visit>
  void for_each_of_few(std::size_t row, const Visit& visit) const;
  template <class Key>
  [[nodiscard]] std::size_t first_unknown(std::size_t row, std::size_t end) const;
  void insert(std::size_t slot, std::uint64_t key, std::size_t row);
  [[nodiscard]] const char* at(std::size_t row) const;
  [[nodiscard]] std::size_t home(std::uint64_t key) const;

  Labels labels_;
  std::vector<std::size_t> first_rows_;
  std::vector<Slot> slots_;
  std::array<std::int32_t, 256> small_{};  // direct lookup for keys below 256
  std::size_t slot_bits_ = 8;
};

inline const char* LabelTable::at(std::size_t row) const {
  return static_cast<const char*>(labels_.data) +
         (static_cast<std::ptrdiff_t>(row) * labels_.stride);
}

inline std::size_t LabelTable::home(std::uint64_t key) const {
  return static_cast<std::size_t>((key * golden) >> (64 - slot_bits_));
}

/// The label's slot, or the empty one where it belongs.
template <class Key>
inline std::size_t LabelTable::find(Key key, const char* label) const {
  for (std::size_t slot = home(key.value);; slot = (slot + 1) & (slots_.size() - 1)) {
    const Slot& entry = slots_[slot];
    if (entry.label < 0) return slot;
    if (entry.key != key.value) continue;
    if (Key::exact) return slot;
    const char* known = at(first_rows_[static_cast<std::size_t>(entry.label)]);
    if (std::memcmp(label, known, labels_.width) == 0) return slot;
  }
}

template <class Key>
inline std::int32_t LabelTable::class_of(const char* label) const {
  const Key key = Key::of(label, labels_.width);
  if (Key::exact && __builtin_expect(key.value < small_.size(), 1) != 0) return small_[key.value];
  return slots_[find(key, label)].assigned;
}

/// Calls `visit(i, class)` for the `few` rows from this one.
template <class Key, class Visit>
inline void LabelTable::for_each_of_few(std::size_t row, const Visit& visit) const {
  if constexpr (Key::exact) {
    std::array<std::uint64_t, few> keys{};
    std::uint64_t bits = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < few; ++i) bits |= keys[i] = Key::of(at(row + i), 0).value;
    if (bits < small_.size()) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < few; ++i) visit(i, small_[keys[i]]);
      return;
    }
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < few; ++i) visit(i, class_of<Key>(at(row + i)));
}

// Most runs of rows contain no new label. After the first run, threads scan the others in parallel
// for labels that it lacks. Only runs that have one are then read in order, so labels are still
// numbered by first appearance.
LabelTable::LabelTable(const Labels& labels, const Execution& execution) : labels_(labels) {
  slots_.resize(std::size_t{1} << slot_bits_);
  small_.fill(-1);
  detail::TaskRunner runner(execution);
  constexpr std::size_t run = 32'768;
  const std::size_t runs = (labels.rows + run - 1) / run;
  const auto end_of = [&](std::size_t r) { return std::min(labels.rows, (r + 1) * run); };
  std::vector<std::size_t> starts(runs);  // in each run, all labels before this row are known
  with_key_type(labels.width, [&](auto type) {
    using Key = decltype(type);
    for (std::size_t r = 0; r < runs; ++r) {
      if (r == 1) {
        runner.run(runs - 1, runner.workers_for(runs / 4),
                   [&](std::size_t /*worker*/, std::size_t task) {
                     starts[task + 1] = first_unknown<Key>((task + 1) * run, end_of(task + 1));
                   });
      }
      runner.checkpoint();
      for (std::size_t row = starts[r]; (row = first_unknown<Key>(row, end_of(r))) < end_of(r);) {
        const Key key = Key::of(at(row), labels.width);
        insert(find(key, at(row)), key.value, row);
        if (first_rows_.size() > max_classes) return;
      }
    }
  });
}

template <class Key>
std::size_t LabelTable::first_unknown(std::size_t row, std::size_t end) const {
  for (; row + few <= end; row += few) {
    std::int32_t signs = 0;
    for_each_of_few<Key>(row, [&](std::size_t /*i*/, std::int32_t k) { signs |= k; });
    if (signs < 0) break;
  }
  while (row < end && class_of<Key>(at(row)) >= 0) ++row;
  return row;
}

void LabelTable::insert(std::size_t slot, std::uint64_t key, std::size_t row) {
  const auto label = static_cast<std::int32_t>(first_rows_.size());
  first_rows_.push_back(row);
  slots_[slot] = {key, label, label};
  if (key < small_.size()) small_[key] = label;
  // A collision costs a mispredicted branch on every row, so the table stays mostly empty.
  if (8 * first_rows_.size() <= slots_.size()) return;
  std::vector<Slot> old(2 * slots_.size());
  old.swap(slots_);
  ++slot_bits_;
  for (const Slot& entry : old) {
    if (entry.label < 0) continue;
    std::size_t free = home(entry.key);
    while (slots_[free].label >= 0) free = (free + 1) & (slots_.size() - 1);
    slots_[free] = entry;
  }
}

void LabelTable::assign(const std::vector<std::int32_t>& classes) {
  if (classes.size() != first_rows_.size()) fail(Cause::shape, "give one class per distinct label");
  for (Slot& entry : slots_) {
    if (entry.label < 0) continue;
    entry.assigned = classes[static_cast<std::size_t>(entry.label)];
    if (entry.key < small_.size()) small_[entry.key] = entry.assigned;
  }
}

void LabelTable::read(std::size_t first, std::size_t count, std::int32_t* out) const {
  with_key_type(labels_.width, [&](auto type) {
    using Key = decltype(type);
    std::size_t done = 0;
    for (; done + few <= count; done += few) {
      // The caller reads the features next, which disrupts the hardware's prefetching of the
      // labels.
      __builtin_prefetch(at(std::min(first + done + 512, labels_.rows - 1)), 0, 2);
      for_each_of_few<Key>(first + done, [&](std::size_t i, std::int32_t k) { out[done + i] = k; });
    }
    for (; done < count; ++done) out[done] = class_of<Key>(at(first + done));
  });
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

LabelIndex::LabelIndex(const Labels& labels, const Execution& execution)
    : table_(std::make_unique<LabelTable>(labels, execution)) {}
LabelIndex::LabelIndex(const LabelIndex& other)
    : table_(std::make_unique<LabelTable>(*other.table_)) {}
LabelIndex::LabelIndex(LabelIndex&& other) noexcept = default;
LabelIndex::~LabelIndex() = default;

LabelIndex& LabelIndex::operator=(LabelIndex other) noexcept {
  table_ = std::move(other.table_);
  return *this;
}

const std::vector<std::size_t>& LabelIndex::first_rows() const { return table_->first_rows(); }
void LabelIndex::assign(const std::vector<std::int32_t>& classes) { table_->assign(classes); }
void LabelIndex::read(std::size_t first, std::size_t count, std::int32_t* out) const {
  table_->read(first, count, out);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
