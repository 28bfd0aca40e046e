// A launch plan: all that is needed to run a compiled variant, as plain data, symbolic in the dims that vary.
#pragma once

#include <array>

#include "dsl/target.hpp"
#include "dsl/template.hpp"

namespace warpsmith {

struct TmaPlan {
  std::string tensor;
  std::vector<std::int64_t> box;
  std::int64_t swizzle = 0;
  std::int64_t promotion = usual_promotion;
};

struct Launch {
  std::string entry;
  std::array<Expr, 3> grid{1, 1, 1};
  std::array<Expr, 3> block{1, 1, 1};
  std::array<std::int64_t, 3> cluster{1, 1, 1};
  std::int64_t shared_bytes = 0;
  Expr when = 1;
};

/// Every launch takes the same arguments: the operator's tensors, the scratch, the TMA descriptors, the
/// scalars.
struct Plan {
  /// What the dims that vary must meet.
  std::vector<Expr> requirements;
  std::vector<Scratch> scratch;
  std::vector<TmaPlan> maps;
  /// 32-bit integers.
  std::vector<Expr> scalars;
  std::vector<Launch> launches;
  /// Of a plain kernel, which takes these in place of the usual arguments.
  std::vector<Argument> arguments;
  std::vector<ConstantArray> constants;

  [[nodiscard]] bool admits(const Shape& shape) const;
  /// Why the hardware would refuse to launch this plan at this shape, if it would.
  [[nodiscard]] std::optional<std::string> obstacle(const Shape& shape, const Target& target) const;
};

}  // namespace warpsmith
