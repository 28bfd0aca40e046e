// Bounds on an expression while some genes are still open, so that a space can be pruned without enumerating
// it.
#pragma once

#include "runtime/expr.hpp"

namespace warpsmith {

/// Both ends are included. They may be infinite.
struct Interval {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool surely_false() const { return low == 0 && high == 0; }
  [[nodiscard]] bool surely_true() const { return low > 0 || high < 0; }
};

/// Holds every value that `expr` can take when each slot lies within its interval.
Interval bounds(const Expr& expr, std::span<const Interval> slots);

}  // namespace warpsmith
