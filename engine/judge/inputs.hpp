// The inputs and shapes that a variant is tried on, beyond those that it is timed on.
#pragma once

#include "dsl/operator.hpp"
#include "engine/kernels/harness_abi.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

/// Which tensors the reference computes only a sample of.
enum class Sampling : std::uint8_t { none, last_output, temps_too };

constexpr const char* scaled_up = "scaled-up";

struct Inputs {
  /// Reads as "... on NAME inputs".
  std::string name;
  /// One for each of the operator's tensors.
  std::vector<abi::Recipe> recipes;
  /// Multiplies the tolerance.
  double leniency = 1;
  /// They are the operator's usual ones, on which the whole error is held to a limit too.
  bool usual = false;
  Sampling sampling = Sampling::none;
  /// Tensors that keep the values that were drawn for them, though the operator has code to compute them.
  std::vector<std::size_t> drawn;

  /// The same recipes, with a seed of their own for each tensor.
  [[nodiscard]] Inputs seeded(std::uint64_t seed) const;
};

Inputs usual_inputs(const Operator& op, const Shape& shape);

/// Negated, shifted, scaled and sparse inputs, and those that the operator names. Uniform ranges are left
/// alone.
std::vector<Inputs> further_inputs(const Operator& op, const Shape& shape);

/// Of the largest tensor.
double most_elements(const Operator& op, const Shape& shape);

/// A measure of the work at a shape: the larger of the largest tensor's elements and a 32nd of the flops.
double work_at(const Operator& op, const Shape& shape);

/// Tiny, ragged and larger values of the dims that vary, within the plan's requirements and `most_work`.
/// Least work first.
std::vector<Shape> further_shapes(const Operator& op, const Plan& plan, const Shape& shape, double most_work);

/// The work that the emulator can afford many times for one variant. A third of it must still take attention
/// through several steps, because that is where the further inputs are tried.
inline constexpr double emulated_work = 0x1p21;
/// What it can afford a few times.
inline constexpr double most_emulated_work = 0x1p24;
/// What an operator that does little for each element is shrunk to.
inline constexpr double emulated_elements = 0x1p18;

}  // namespace warpsmith
