#include "runtime/types.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.hpp"

namespace warpsmith {
namespace {

// The layout of IEEE 754, at any width. A type without an infinity has one NaN, with all bits set.
struct RealFormat {
  explicit RealFormat(const TypeInfo& row)
      : fraction_bits(row.bits - 1 - row.exponent_bits),
        least_exponent(2 - (1 << (row.exponent_bits - 1))),
        one(std::uint64_t{1} << fraction_bits),
        sign(std::uint64_t{1} << (row.bits - 1)),
        first_special(has_infinity(row.type) ? sign - one : sign - 1) {}

  int fraction_bits;
  int least_exponent;
  /// The lowest bit of the exponent.
  std::uint64_t one;
  std::uint64_t sign;
  /// The least bits that are no finite number.
  std::uint64_t first_special;
};

}  // namespace

const std::vector<TypeInfo>& type_table() {
  static const std::vector<TypeInfo> table{
#define WS_TYPE(name, cuda, kind, bits, exponent, largest, negligible, tolerance, tma, cublas, ...) \
  {Type::name, #name,     NumberKind::kind,       bits,       exponent, largest,                    \
   negligible, tolerance, launcher::TmaType::tma, __VA_ARGS__},
#include "runtime/element_types.def"
#undef WS_TYPE
  };
  return table;
}

std::optional<Type> type_called(std::string_view name) {
  const std::string wanted = lowercase(name);
  for (const auto& row : type_table()) {
    if (wanted == row.name || wanted == row.torch ||
        (is_identifier(wanted) && mentions(row.synonyms, wanted)))
      return row.type;
  }
  return std::nullopt;
}

bool has_infinity(Type type) {
  const TypeInfo& row = info(type);
  return !row.integer && std::ilogb(row.largest) < 1 << (row.exponent_bits - 1);
}

double decoded(Type type, std::uint64_t bits) {
  const TypeInfo& row = info(type);
  const int unused = 64 - row.bits;
  if (row.kind == NumberKind::unsigned_integer) return static_cast<double>(bits << unused >> unused);
  if (row.integer) return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);

  const RealFormat format(row);
  const std::uint64_t size = bits & (format.sign - 1);
  const std::uint64_t fraction = size & (format.one - 1);
  const auto exponent = static_cast<int>(size >> format.fraction_bits);
  double value = fraction == 0 ? INFINITY : NAN;
  if (size < format.first_special) {
    value = std::ldexp(static_cast<double>(exponent == 0 ? fraction : format.one + fraction),
                       std::max(exponent - 1, 0) + format.least_exponent - format.fraction_bits);
  }
  return (bits & format.sign) != 0 ? -value : value;
}

std::uint64_t encoded(Type type, double value) {
  const RealFormat format(info(type));
  const std::uint64_t sign = std::signbit(value) ? format.sign : 0;
  if (std::isnan(value)) return sign | format.first_special | format.one / 2;
  if (std::isinf(value)) return sign | (format.first_special - (has_infinity(type) ? 0 : 1));
  const int exponent =
      value == 0 ? format.least_exponent : std::max(format.least_exponent, std::ilogb(value));
  const auto steps = static_cast<std::uint64_t>(
      std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  const auto below = static_cast<std::uint64_t>(exponent - format.least_exponent) * format.one;
  return sign | std::min(format.first_special - (info(type).bits == 8 ? 1 : 0), below + steps);
}

}  // namespace warpsmith
