#include "dsl/interval.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace warpsmith {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Interval anything{-infinity, infinity};

// Doubles hold integers exactly only up to 2^53, so an end beyond that is moved outwards.
Interval widened(Interval range) {
  constexpr double exact = 0x1p52;
  if (std::isnan(range.low) || std::isnan(range.high)) return anything;
  return {range.low < -exact ? -infinity : std::min(range.low, exact),
          range.high > exact ? infinity : std::max(range.high, -exact)};
}

Interval truth(bool surely, bool never) { return {surely ? 1.0 : 0.0, never ? 0.0 : 1.0}; }
Interval less(Interval a, Interval b) { return truth(a.high < b.low, a.low >= b.high); }
Interval negation(Interval a) { return truth(a.surely_false(), a.surely_true()); }
bool single(Interval a) { return a.low == a.high; }
Interval equal(Interval a, Interval b) {
  return truth(single(a) && single(b) && a.low == b.low, a.high < b.low || b.high < a.low);
}

template <class Combine>
Interval corners(Interval a, Interval b, Combine combine) {
  Interval range{infinity, -infinity};
  for (const double x : {a.low, a.high}) {
    for (const double y : {b.low, b.high}) {
      const double value = combine(x, y);
      if (std::isnan(value)) return anything;
      range = {std::min(range.low, std::floor(value)), std::max(range.high, std::ceil(value))};
    }
  }
  return range;
}

Interval binary(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::add: return {a.low + b.low, a.high + b.high};
    case Op::subtract: return {a.low - b.high, a.high - b.low};
    case Op::multiply: return corners(a, b, std::multiplies{});
    case Op::divide:
    case Op::cdiv: return b.surely_true() ? corners(a, b, std::divides{}) : anything;
    case Op::remainder:
      if (single(a) && single(b)) return {std::fmod(a.low, b.low), std::fmod(a.low, b.low)};
      return a.low >= 0 && b.low > 0 ? Interval{0, std::min(a.high, b.high - 1)} : anything;
    case Op::less: return less(a, b);
    case Op::greater: return less(b, a);
    case Op::less_equal: return negation(less(b, a));
    case Op::greater_equal: return negation(less(a, b));
    case Op::equal: return equal(a, b);
    case Op::not_equal: return negation(equal(a, b));
    case Op::logical_and:
      return truth(a.surely_true() && b.surely_true(), a.surely_false() || b.surely_false());
    case Op::logical_or:
      return truth(a.surely_true() || b.surely_true(), a.surely_false() && b.surely_false());
    case Op::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    default: return anything;
  }
}

}  // namespace

Interval bounds(const Expr& expr, std::span<const Interval> slots) {
  const Op op = expr.op();
  if (op == Op::number)
    return widened({static_cast<double>(expr.value()), static_cast<double>(expr.value())});
  if (op == Op::slot) return widened(slots[static_cast<std::size_t>(expr.value())]);
  if (op == Op::name || op == Op::bit_not) return anything;
  const Interval a = bounds(expr.operands()[0], slots);
  if (op == Op::negate) return {-a.high, -a.low};
  if (op == Op::logical_not) return negation(a);
  const Interval b = bounds(expr.operands()[1], slots);
  if (op != Op::select) return widened(binary(op, a, b));
  if (a.surely_true()) return b;
  const Interval c = bounds(expr.operands()[2], slots);
  return a.surely_false() ? c : Interval{std::min(b.low, c.low), std::max(b.high, c.high)};
}

}  // namespace warpsmith
