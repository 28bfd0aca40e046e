// A launch plan: all that is needed to run a compiled variant, as plain data, symbolic in the dims that vary.
#pragma once

#include <array>

#include "base/target.hpp"
#include "runtime/array.hpp"

namespace warpsmith {

struct Scratch : Array {
  /// Cleared before the first launch, inside the timed region.
  bool zeroed = false;
};

constexpr std::int64_t usual_promotion = 256;

/// A tensor, or else a scalar of this type: an integer expression or a real number.
struct Argument {
  std::string tensor;
  Type type = Type::i32;
  Expr integer;
  double real = 0;
  /// Of a field of a structure that is passed by value: its bytes from the start. The first field has 0.
  std::int64_t offset = launcher::whole_parameter;

  [[nodiscard]] std::int64_t bytes() const;
};

/// A `__constant__` array that gets the values of the tensor with its name.
struct ConstantArray {
  std::string tensor;
  /// As the linker knows it.
  std::string symbol;
};

struct TmaPlan {
  std::string tensor;
  std::vector<std::int64_t> box;
  std::int64_t swizzle = 0;
  std::int64_t promotion = usual_promotion;
  /// Empty for the whole tensor.
  Window window;
};

struct Launch {
  std::string entry;
  std::array<Expr, 3> grid{1, 1, 1};
  std::array<Expr, 3> block{1, 1, 1};
  std::array<std::int64_t, 3> cluster{1, 1, 1};
  std::int64_t shared_bytes = 0;
  Expr when = 1;
  /// All its blocks run at once, and may wait for each other.
  bool cooperative = false;
  /// It may start before the launch ahead of it has ended, and waits for that in its own code.
  bool overlaps = false;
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
  [[nodiscard]] bool overlaps() const;
};

/// What callers see of an operator.
struct Signature {
  struct Tensor : Array {
    bool written = false;
  };

  std::string name;
  std::vector<std::string> dims;
  std::vector<Expr> requirements;
  std::vector<Tensor> tensors;

  /// In the order of `dims`.
  [[nodiscard]] std::vector<std::int64_t> values_at(const Shape& shape) const;
};

/// For the launcher, which knows dims and arrays by their positions.
launcher::Formula lowered(const Expr& expr, const Signature& signature);
launcher::Kernel lowered(const Plan& plan, const Signature& signature, const Target& target);

/// Why the launcher would refuse this plan at this shape, if it would.
std::optional<std::string> obstacle_to(const Plan& plan, const Signature& signature, const Shape& shape,
                                       const Target& target);

}  // namespace warpsmith
