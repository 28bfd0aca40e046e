// Integer arithmetic over dims. It is 64-bit, and overflow or division by zero gives no value.
// The headers of this folder are copied into exports, so they keep to C++17 and its standard library.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <vector>

namespace warpsmith::launcher {

using Int = std::int64_t;
using Value = std::optional<Int>;

enum class Op : std::uint8_t {
  number,
  name,
  slot,
  negate,
  logical_not,
  bit_not,
  multiply,
  divide,
  remainder,
  add,
  subtract,
  shift_left,
  shift_right,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  bit_and,
  bit_xor,
  bit_or,
  logical_and,
  logical_or,
  cdiv,
  min,
  max,
  select,
};

inline Value quotient(Op op, Int a, Int b) {
  if (b == 0 || (b == -1 && a == std::numeric_limits<Int>::min())) return std::nullopt;
  if (op == Op::remainder) return a % b;
  const bool rounds_up = op == Op::cdiv && a % b != 0 && (a < 0) == (b < 0);
  return a / b + (rounds_up ? 1 : 0);
}

inline Value binary(Op op, Int a, Int b) {
  Int r = 0;
  switch (op) {
    case Op::add: return __builtin_add_overflow(a, b, &r) ? Value{} : r;
    case Op::subtract: return __builtin_sub_overflow(a, b, &r) ? Value{} : r;
    case Op::multiply: return __builtin_mul_overflow(a, b, &r) ? Value{} : r;
    case Op::divide:
    case Op::remainder:
    case Op::cdiv: return quotient(op, a, b);
    case Op::shift_left: return b < 0 || b > 62 ? Value{} : binary(Op::multiply, a, Int{1} << b);
    case Op::shift_right: return b < 0 || b > 63 ? Value{} : a >> b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::greater: return a > b;
    case Op::greater_equal: return a >= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::bit_and: return a & b;
    case Op::bit_xor: return a ^ b;
    case Op::bit_or: return a | b;
    case Op::logical_and: return a != 0 && b != 0;
    case Op::logical_or: return a != 0 || b != 0;
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    default: return std::nullopt;
  }
}

/// `operand(i)` gives the value of the i-th operand. Like C, it asks only for those that it needs.
template <class Operand>
Value operate(Op op, const Operand& operand) {
  const Value a = operand(0U);
  if (!a) return std::nullopt;
  if (op == Op::negate) return binary(Op::subtract, 0, *a);
  if (op == Op::logical_not) return *a == 0;
  if (op == Op::bit_not) return ~*a;
  if (op == Op::select) return operand(*a != 0 ? 1U : 2U);
  if (op == Op::logical_and && *a == 0) return 0;
  if (op == Op::logical_or && *a != 0) return 1;
  const Value b = operand(1U);
  return b ? binary(op, *a, *b) : std::nullopt;
}

struct Term {
  Op op = Op::number;
  /// The number, or the position of the dim.
  Int value = 0;
  /// How many of the terms after it make up its operands.
  std::size_t span = 0;

  auto fields() { return std::tie(op, value, span); }
};

struct Formula {
  /// Each operation stands before its operands.
  std::vector<Term> terms;

  auto fields() { return std::tie(terms); }

  [[nodiscard]] Value at(const std::vector<Int>& dims, std::size_t first = 0) const {
    const Term& term = terms.at(first);
    if (term.op == Op::number) return term.value;
    if (term.op == Op::slot) return dims.at(static_cast<std::size_t>(term.value));
    return operate(term.op, [&](std::size_t which) {
      std::size_t start = first + 1;
      for (; which > 0; --which) start += 1 + terms.at(start).span;
      return at(dims, start);
    });
  }
};

inline bool all_hold(const std::vector<Formula>& conditions, const std::vector<Int>& dims) {
  // NOLINTNEXTLINE(modernize-use-ranges): an export is C++17.
  return std::all_of(conditions.begin(), conditions.end(),
                     [&](const Formula& condition) { return condition.at(dims).value_or(0) != 0; });
}

}  // namespace warpsmith::launcher
