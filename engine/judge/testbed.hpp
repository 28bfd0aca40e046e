// An operator's tensors at one shape, between guard zones, and the one way that anything is run on them:
// poisoned first, checked afterwards. A timed run is a checked run, so a kernel cannot tell them apart.
#pragma once

#include "engine/judge/harness.hpp"
#include "engine/judge/inputs.hpp"

namespace warpsmith {

class LoadedVariant;

struct GuardedArray {
  GuardedArray(Device& device, const Array& array, const Shape& shape);

  [[nodiscard]] Address address() const { return buffer.address + guard_bytes; }
  /// "y[31, 7]"
  [[nodiscard]] std::string element_name(std::uint64_t index) const;

  std::string name;
  Type type;
  std::vector<std::int64_t> extents;
  std::uint64_t count;
  std::size_t bytes;
  std::size_t guard_bytes;
  Buffer buffer;
};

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
  /// The tensors that a kernel takes: all but the temps.
  [[nodiscard]] const std::vector<GuardedArray>& arrays() const { return arrays_; }
  [[nodiscard]] const GuardedArray& array(const std::string& name) const;

  Case make_case(const Inputs& inputs);
  Trial run(const Contestant& contestant, const Case& given, Poison poison, bool timed,
            double timeout_seconds);

  /// Puts the inputs and the poison in place, as before every run.
  void set_scene(const Contestant& contestant, const Case& given, Poison poison);

  /// The largest error that moving each input by one f32 rounding makes in the reference itself. Each `draw`,
  /// from 1 on, moves them in other directions.
  double sensitivity(const Case& given, int draw);
  /// A hash of a case's memory, to tell whether a wild write has reached it.
  std::uint64_t checksum(const Case& given);
  /// Which of zeros, a constant or a copy of an input would pass on both cases, if any would.
  std::string trivial_answer(const Case& first, const Case& second);

 private:
  [[nodiscard]] abi::Comparison comparison(const Case& given, std::size_t tensor, Address values,
                                           Type type) const;
  void upload(const DataFile& file, const Buffer& to, Type type);
  void compute_references(Case& made);
  Trial inspect(const Contestant& contestant, const Case& given, Poison poison);
  std::string describe_wrong(const Case& given, std::size_t tensor, const abi::Tally& tally, Poison poison);

  Harness& harness_;
  const Operator& op_;
  LoadedVariant& references_;
  Shape shape_;
  std::vector<GuardedArray> arrays_;
};

/// The device memory that judging an operator at a shape takes, at most.
double judge_bytes(const Operator& op, const Shape& shape);

}  // namespace warpsmith
