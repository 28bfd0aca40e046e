// What the launcher works from: functions, their variants, and how each is launched. A table has a text form,
// which is how it travels in an export.
#pragma once

#include <array>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "formula.hpp"

namespace warpsmith::launcher {

inline constexpr std::size_t max_rank = 6;
/// The offset of an argument that is no field of a structure.
inline constexpr Int whole_parameter = -1;

/// The driver's CUtensorMapDataType.
enum class TmaType : std::uint8_t {
  UINT8,
  UINT16,
  UINT32,
  INT32,
  UINT64,
  INT64,
  FLOAT16,
  FLOAT32,
  FLOAT64,
  BFLOAT16
};

struct Array {
  std::string name;
  Int element_bytes = 1;
  TmaType tma = TmaType::UINT8;
  std::vector<Formula> extents;
  /// A tensor that the kernel writes, or scratch that is cleared first.
  bool written = false;

  auto fields() { return std::tie(name, element_bytes, tma, extents, written); }
};

/// A TMA descriptor. The swizzle and the promotion are in bytes.
struct Map {
  std::size_t array = 0;
  std::vector<Int> box;
  Int swizzle = 0;
  Int promotion = 0;
  /// The part of the array that it describes, in elements. Without extents, that is all of it.
  std::vector<Formula> extents;
  std::vector<Formula> strides;
  Formula offset;

  auto fields() { return std::tie(array, box, swizzle, promotion, extents, strides, offset); }
};

/// A `__constant__` array that gets the values of a tensor.
struct Constant {
  std::size_t array = 0;
  std::string symbol;

  auto fields() { return std::tie(array, symbol); }
};

struct Argument {
  enum class Kind : std::uint8_t { array, map, scalar };
  Kind kind = Kind::array;
  /// Of the array or the map.
  std::size_t index = 0;
  /// Of a scalar: its value or a real number's bits, the range that its type holds, and what to say beyond
  /// it.
  Formula value;
  Int least = 0;
  Int most = 0;
  std::string complaint;
  /// Of a field of a structure: where it lies, and its size. Each structure begins with a field at 0.
  Int offset = whole_parameter;
  Int bytes = 0;

  auto fields() { return std::tie(kind, index, value, least, most, complaint, offset, bytes); }
};

struct Launch {
  std::string entry;
  Formula when;
  std::array<Formula, 3> grid;
  std::array<Formula, 3> block;
  std::array<Int, 3> cluster{1, 1, 1};
  Int shared_bytes = 0;
  bool cooperative = false;
  bool overlaps = false;

  auto fields() { return std::tie(entry, when, grid, block, cluster, shared_bytes, cooperative, overlaps); }
};

/// How to run one compiled variant. Every launch takes the same arguments.
struct Kernel {
  std::vector<Formula> requirements;
  /// The function's tensors, then the scratch.
  std::vector<Array> arrays;
  std::size_t first_scratch = 0;
  std::vector<Map> maps;
  std::vector<Constant> constants;
  std::vector<Argument> arguments;
  std::vector<Launch> launches;
  /// Bytes of shared memory that a block may have on the GPU that it was compiled for.
  Int shared_limit = 0;

  auto fields() {
    return std::tie(requirements, arrays, first_scratch, maps, constants, arguments, launches, shared_limit);
  }
};

/// Values of one dim.
struct Span {
  std::size_t dim = 0;
  Int from = 0;
  Int to = 0;

  auto fields() { return std::tie(dim, from, to); }
};

struct Variant {
  std::string card;
  int arch = 0;
  /// 0 if neither the code nor the launch depends on it.
  int sms = 0;
  /// The dims that it was tuned at.
  std::vector<Int> tuned;
  /// The position of its cubin among the export's.
  std::size_t image = 0;
  Kernel kernel;
  /// It counts as tuned at these too.
  std::vector<Span> spans;

  auto fields() { return std::tie(card, arch, sms, tuned, image, kernel, spans); }
};

struct Function {
  std::string name;
  std::vector<std::string> dims;
  std::vector<Formula> requirements;
  std::vector<Variant> variants;

  auto fields() { return std::tie(name, dims, requirements, variants); }
};

using Table = std::vector<Function>;

inline constexpr const char* table_heading = "warpsmith launch table, format 1";

template <class Value>
inline constexpr bool is_vector = false;
template <class Item>
inline constexpr bool is_vector<std::vector<Item>> = true;
template <class Value>
inline constexpr bool is_triple = false;
template <class Item>
inline constexpr bool is_triple<std::array<Item, 3>> = true;

/// Writes a value to a stream, or reads it from one: numbers and quoted strings between spaces, with each
/// list's length before it.
template <class Stream, class Value>
void transfer(Stream& stream, Value& value) {
  constexpr bool reads = std::is_base_of_v<std::istream, Stream>;
  if constexpr (std::is_same_v<Value, std::string>) {
    if constexpr (reads) {
      stream >> std::quoted(value);
    } else {
      stream << std::quoted(value) << ' ';
    }
  } else if constexpr (std::is_scalar_v<Value>) {
    auto number = static_cast<Int>(value);
    if constexpr (reads) {
      stream >> number;
    } else {
      stream << number << ' ';
    }
    value = static_cast<Value>(number);
  } else if constexpr (is_vector<Value>) {
    std::size_t size = value.size();
    transfer(stream, size);
    for (std::size_t i = 0; i < size && stream; ++i)
      transfer(stream, reads ? value.emplace_back() : value[i]);
  } else if constexpr (is_triple<Value>) {
    for (auto& item : value) transfer(stream, item);
  } else {
    std::apply([&](auto&... field) { (transfer(stream, field), ...); }, value.fields());
  }
}

inline std::string table_text(Table table) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << table_heading << '\n';
  transfer(text, table);
  return text.str();
}

inline Table read_table(const std::string& text) {
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  std::string heading;
  Table table;
  if (std::getline(words, heading) && heading == table_heading) transfer(words, table);
  if (!words || table.empty())
    throw std::invalid_argument("the launch table is damaged, or of another format");
  return table;
}

}  // namespace warpsmith::launcher
