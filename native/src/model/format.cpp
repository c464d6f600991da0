// The model file, which docs/format.md sets out field by field.
//
// The fields() functions list each record once; a Writer or a Reader is passed through them.

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "hornbeam/model.hpp"
#include "support/files.hpp"
#include "support/message.hpp"

namespace hornbeam {
namespace {

constexpr std::string_view kMagic = "HORNBEAM";
constexpr std::uint32_t kFormatVersion = 1;
constexpr std::size_t kHeaderSize = 8 + 4 + 8;
constexpr std::size_t kChecksumSize = 4;
/// Few enough that every count, and every state of the scoring layout, fits in 32 bits.
constexpr std::uint64_t kMaxPayloadSize = std::uint64_t{32} << 30;

// Enumerators and the alternatives of a Value are stored by position: add new ones at the end.
static_assert(
    std::same_as<Value, std::variant<bool, std::int64_t, std::uint64_t, double, std::string>>);
static_assert(static_cast<int>(FeatureKind::duration) == 6 &&
              static_cast<int>(SplitKind::linear) == 2 &&
              static_cast<int>(MissingRule::fractional) == 1);
static_assert(std::numeric_limits<double>::is_iec559);

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

void fields(auto& io, Is<Feature> auto& x) { io(x.name, x.kind, x.levels); }
void fields(auto& io, Is<Schema> auto& x) {
  io(x.features, x.named, x.target, x.classes, x.label_type);
}
void fields(auto& io, Is<LevelBranch> auto& x) { io(x.level, x.branch); }
void fields(auto& io, Is<Term> auto& x) { io(x.feature, x.coefficient, x.share); }
void fields(auto& io, Is<Split> auto& x) {
  io(x.kind, x.inversed, x.feature, x.threshold, x.clearance, x.levels, x.terms, x.improvement,
     x.agreement, x.gain_ratio);
}
void fields(auto& io, Is<Node> auto& x) {
  io(x.first_child, x.n_children, x.fallback, x.tn, x.n_samples, x.label, x.value, x.weight,
     x.share, x.risk, x.counts, x.splits);
}
void fields(auto& io, Is<Tree> auto& x) { io(x.nodes); }
void fields(auto& io, Is<Subtree> auto& x) {
  io(x.index, x.n_leaves, x.alpha, x.cp, x.train_error, x.cv_error, x.cv_std);
}
void fields(auto& io, Is<ModelData> auto& x) {
  io(x.learner, x.schema, x.trees, x.missing, x.class_factors, x.costs, x.pruning_path,
     x.pruned_tree_index);
}

template <class T>
using Bytes = std::array<std::byte, sizeof(T)>;

template <std::size_t size>
std::array<std::byte, size> little_endian(std::array<std::byte, size> bytes) {
  if constexpr (std::endian::native == std::endian::big) std::ranges::reverse(bytes);
  return bytes;
}

/// CRC-32, as zlib computes it.
std::uint32_t checksum(std::span<const std::byte> bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit)
        table[i] = (table[i] >> 1) ^ (table[i] & 1 ? 0xEDB88320 : 0);
    }
    return table;
  }();
  std::uint32_t crc = 0xFFFFFFFF;
  for (const std::byte byte : bytes)
    crc = (crc >> 8) ^ kTable[(crc ^ std::to_integer<int>(byte)) & 0xFF];
  return ~crc;
}

/// Hands each run of bytes to `sink`.
template <class Sink>
class Writer {
 public:
  explicit Writer(Sink sink) : sink_(sink) {}

  void operator()(const auto&... items) { (put(items), ...); }

 private:
  template <class T>
  void put(const T& item) {
    if constexpr (std::is_scalar_v<T>) {
      sink_(little_endian(std::bit_cast<Bytes<T>>(item)));
    } else if constexpr (std::same_as<T, Value>) {
      put(static_cast<std::uint8_t>(item.index()));
      std::visit([this](const auto& held) { this->put(held); }, item);
    } else if constexpr (std::ranges::range<T>) {
      if (!std::in_range<std::uint32_t>(item.size()))
        refuse("a name or level is longer than 4 GiB");
      put(static_cast<std::uint32_t>(item.size()));
      for (const auto& element : item) put(element);
    } else {
      fields(*this, item);
    }
  }

  Sink sink_;
};

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  void operator()(auto&... items) { (get(items), ...); }
  bool finished() const { return rest_.empty(); }

  template <class T>
  T next() {
    T item{};
    get(item);
    return item;
  }

 private:
  template <class T>
  void get(T& item) {
    if constexpr (std::same_as<T, bool>) {
      const auto flag = next<std::uint8_t>();
      if (flag > 1) refuse("invalid model: a flag is neither 0 nor 1");
      item = flag == 1;
    } else if constexpr (std::is_scalar_v<T>) {
      if (rest_.size() < sizeof(T)) refuse("invalid model: a record runs past the end");
      Bytes<T> bytes;
      std::memcpy(bytes.data(), rest_.data(), sizeof(T));
      item = std::bit_cast<T>(little_endian(bytes));
      rest_ = rest_.subspan(sizeof(T));
    } else if constexpr (std::same_as<T, Value>) {
      item = next_value();
    } else if constexpr (std::ranges::range<T>) {
      // Items are added as they are read, so a false count cannot claim memory.
      for (auto count = next<std::uint32_t>(); count > 0; --count) {
        item.push_back(next<typename T::value_type>());
      }
    } else {
      fields(*this, item);
    }
  }

  Value next_value() {
    switch (next<std::uint8_t>()) {
      case 0:
        return next<bool>();
      case 1:
        return next<std::int64_t>();
      case 2:
        return next<std::uint64_t>();
      case 3:
        return next<double>();
      case 4:
        return next<std::string>();
      default:
        refuse("invalid model: a value is of an unknown type");
    }
  }

  std::span<const std::byte> rest_;
};

/// The payload's size, from a header that is ours and not too new.
std::uint64_t read_header(std::span<const std::byte> bytes) {
  const auto magic = std::as_bytes(std::span(kMagic));
  if (bytes.size() < magic.size() || !std::ranges::equal(bytes.first(magic.size()), magic)) {
    refuse("not a hornbeam model: it does not start with ", kMagic);
  }
  if (bytes.size() < kHeaderSize) refuse("the model is cut short, inside its header");
  Reader header(bytes.subspan(magic.size()));
  if (const auto version = header.next<std::uint32_t>(); version != kFormatVersion) {
    refuse("the model has format version ", version, ", but this hornbeam reads version ",
           kFormatVersion, "; it is damaged or needs a newer hornbeam");
  }
  const auto size = header.next<std::uint64_t>();
  if (size > kMaxPayloadSize) {
    refuse("the model is damaged or too large: its header says ", size, " bytes, and the limit is ",
           kMaxPayloadSize);
  }
  return size;
}

std::uint64_t whole_size(std::uint64_t payload_size) {
  return kHeaderSize + payload_size + kChecksumSize;
}

}  // namespace

std::vector<std::byte> Model::to_bytes() const {
  std::uint64_t size = 0;
  Writer([&](const auto& more) { size += more.size(); })(data());
  if (size > kMaxPayloadSize) {
    refuse("the model takes ", size, " bytes, and the limit is ", kMaxPayloadSize);
  }
  std::vector<std::byte> bytes(whole_size(size));
  std::byte* end = bytes.data();
  Writer write([&](const auto& more) { end = std::ranges::copy(more, end).out; });
  for (const char letter : kMagic) write(letter);
  write(kFormatVersion, size, data());
  write(checksum({bytes.data(), end}));
  return bytes;
}

Model Model::from_bytes(std::span<const std::byte> bytes) {
  const std::uint64_t size = read_header(bytes);
  if (bytes.size() < whole_size(size)) {
    refuse("the model is cut short or damaged: it has ", bytes.size(),
           " bytes, but its header says ", whole_size(size));
  }
  if (bytes.size() > whole_size(size)) {
    refuse("the model is damaged: it goes on past the ", whole_size(size),
           " bytes that its header says");
  }
  if (Reader(bytes.last(kChecksumSize)).next<std::uint32_t>() !=
      checksum(bytes.first(kHeaderSize + size))) {
    refuse("the model is damaged: its checksum does not match");
  }
  Reader payload(bytes.subspan(kHeaderSize, size));
  auto data = payload.next<ModelData>();
  if (!payload.finished()) refuse("invalid model: bytes are left over after the last record");
  return Model(std::move(data));
}

void Model::save(const std::filesystem::path& path) const { replace_file(path, to_bytes()); }

Model Model::load(const std::filesystem::path& path) {
  try {
    // One byte more shows whether the file ends there. A file of another kind is not read at all.
    const auto wanted = [](auto header) { return whole_size(read_header(header)) + 1; };
    return from_bytes(read_file(path, kHeaderSize, wanted));
  } catch (const std::invalid_argument& error) {
    refuse(path.string(), ": ", error.what());
  }
}

}  // namespace hornbeam
