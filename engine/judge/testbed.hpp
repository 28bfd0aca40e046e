// An operator's tensors at one shape, between guard zones, and the one way that anything is run on them:
// poisoned first, checked afterwards. A timed run is a checked run, so a kernel cannot tell them apart.
#pragma once

#include "base/setting.hpp"
#include "engine/judge/guarded_array.hpp"
#include "engine/judge/harness.hpp"
#include "engine/judge/inputs.hpp"

namespace warpsmith {

class LoadedVariant;

/// One set of inputs and the reference's answer to it. The vectors have an entry for each of the operator's
/// tensors.
struct Case {
  Inputs inputs;
  std::vector<Buffer> values;
  std::vector<Buffer> reference;
  std::vector<Buffer> typical;
  /// Set if the answer is not finite or does not fit the output's type, so that nothing can be judged by it.
  std::string unusable;
  double tolerance = 0;
};

/// A variant or a library routine, ready to run on one testbed.
struct Contestant {
  std::function<void()> launch;
  std::vector<GuardedArray> scratch;
  /// If set, runs once the inputs are in place, outside the timed region.
  std::function<void()> stage;
  /// Whether one of its launches may start before the one ahead has ended.
  bool overlaps = false;
};

/// What outputs, scratch, shared memory and guard zones hold before a run.
enum class Poison : std::uint8_t {
  /// NaN in every floating type, which spreads through sums.
  nan = 0xff,
  /// Huge and finite, which wins a maximum where NaN would be dropped.
  huge = 0x7b,
  /// Outputs and scratch keep what the last run left there.
  leftovers = 0xfb,
};

struct Trial {
  /// What was seen to be wrong, with the inputs and the shape.
  std::string fault;
  /// The fault is only that values exceed the tolerance.
  bool inaccurate = false;
  double time_us = 0;
  double error = 0;
  double worst = 0;
};

class Testbed {
 public:
  Testbed(Harness& harness, const Operator& op, LoadedVariant& references, Shape shape);

  [[nodiscard]] const Operator& op() const { return op_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Harness& harness() const { return harness_; }
  [[nodiscard]] LoadedVariant& references() const { return references_; }
  /// Whether the reference is a kernel that is launched like any other.
  [[nodiscard]] bool has_oracle() const;
  /// The tensors that a kernel takes: all but the temps.
  [[nodiscard]] const std::vector<GuardedArray>& arrays() const { return arrays_; }
  [[nodiscard]] const GuardedArray& array(const std::string& name) const;

  /// A `timer` sets the scene and launches in place of this testbed, and returns the time.
  Trial run(const Contestant& contestant, const Case& given, Poison poison, double timeout_seconds,
            const std::function<double()>& timer = {});

  /// The byte in an array's guard zones. Those of inputs, outputs and scratch differ, so that a kernel that
  /// copies from one into another is seen.
  [[nodiscard]] std::uint8_t guard_of(const GuardedArray& array, Poison poison) const;

  /// Puts the inputs and the poison in place, as before every run.
  void set_scene(const Contestant& contestant, const Case& given, Poison poison);

 private:
  void write_late(const Contestant& contestant, const Case& given, Poison poison);

  Harness& harness_;
  const Operator& op_;
  LoadedVariant& references_;
  Shape shape_;
  std::vector<GuardedArray> arrays_;
};

/// The reference is computed in full, unless its temps would take much of the device's memory.
Sampling sampling_for(const Operator& op, const Shape& shape, const DeviceInfo& device);
/// Of the doubles that the reference computes for a tensor.
std::size_t reference_bytes(const Operator& op, const Tensor& tensor, const Shape& shape, Sampling sampling);
/// The device memory that judging an operator at a shape takes, at most.
double judge_bytes(const Operator& op, const Shape& shape, const DeviceInfo& device);
/// References are slow to make, so a worker keeps those of several problems, in up to a third of the device's
/// memory. This is how much of that room one takes.
double share_of_kept_memory(const Operator& op, const Shape& shape, Timing timing, const DeviceInfo& device);

}  // namespace warpsmith
