// The checks beyond the timed runs: other shapes, other inputs, stale memory, and many launches of one
// module.
#pragma once

#include "base/random.hpp"
#include "engine/judge/loaded_variant.hpp"

namespace warpsmith {

class Battery {
 public:
  /// `contestant` is `variant` on `timed`, and `standing` are the cases that it was timed on.
  Battery(Testbed& timed, LoadedVariant& references, const std::array<Case, 2>& standing,
          LoadedVariant& variant, const Contestant& contestant, std::uint64_t seed, double timeout_seconds);

  /// The first fault, if any. Adds what it did to `checks`.
  std::optional<std::string> run(Checks& checks);

 private:
  void try_shape(const Shape& shape, bool with_further_inputs, bool with_burst);
  /// Whether the reference gave an answer for them.
  bool try_inputs(Testbed& testbed, const Contestant& contestant, const Inputs& inputs);
  void try_further_inputs(Testbed& testbed, const Contestant& contestant);
  void try_large_inputs_at_timed_shape();
  void try_nudged_inputs(Testbed& testbed, const Contestant& contestant);
  void burst(Testbed& testbed, const Contestant& contestant, const Case& given);
  void repeat_at_timed_shape();
  void note_served(const Shape& shape);
  Trial attempt(Testbed& testbed, const Contestant& contestant, const Case& given, Poison poison);
  void require(const Trial& trial, const char* circumstance = "");
  Poison next_poison() { return checks_.runs % 2 == 0 ? Poison::nan : Poison::huge; }

  Testbed& timed_;
  LoadedVariant& references_;
  const std::array<Case, 2>& standing_;
  LoadedVariant& variant_;
  const Contestant& contestant_;
  Rng rng_;
  double timeout_seconds_;
  bool emulated_;
  Checks checks_;
  std::optional<std::string> fault_;
};

}  // namespace warpsmith
