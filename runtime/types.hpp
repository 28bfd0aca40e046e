// The element types, as the host sees them. element_types.def is their one table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/launcher/table.hpp"

namespace warpsmith {

enum class Type : std::uint8_t {
#define WS_TYPE(name, ...) name,
#include "runtime/element_types.def"
#undef WS_TYPE
};

enum class NumberKind : std::uint8_t { real, signed_integer, unsigned_integer };

struct TypeInfo {
  Type type;
  std::string name;
  NumberKind kind;
  int bits;
  int exponent_bits;
  double largest;
  double negligible;
  double usual_tolerance;
  launcher::TmaType tma;
  std::string numpy;
  std::string torch;
  std::string synonyms;

  std::int64_t bytes = bits / 8;
  bool integer = kind != NumberKind::real;
};

const std::vector<TypeInfo>& type_table();
inline const TypeInfo& info(Type type) { return type_table()[static_cast<std::size_t>(type)]; }

/// By its own name, PyTorch's or a synonym, in any letter case.
std::optional<Type> type_called(std::string_view name);

/// False for integers, and for a real type that gives its highest exponent to numbers, as e4m3 does.
bool has_infinity(Type type);

/// The value of an element that lies in the low bits.
double decoded(Type type, std::uint64_t bits);
/// The element of a real type that is nearest to the value, in the low bits. A type of 8 bits
/// saturates, as a GPU's conversion does.
std::uint64_t encoded(Type type, double value);

}  // namespace warpsmith
