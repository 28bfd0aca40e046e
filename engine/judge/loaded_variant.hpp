// A candidate on the device: its module, and its plan made concrete for a testbed.
#pragma once

#include "engine/judge/testbed.hpp"

namespace warpsmith {

class LoadedVariant {
 public:
  LoadedVariant(Device& device, const Candidate& candidate);

  [[nodiscard]] const Plan& plan() const { return candidate_.plan; }

  [[nodiscard]] Module& module() const { return *module_; }
  /// The result refers to this object. Throws DeviceFault if the plan cannot be launched at the testbed's
  /// shape.
  Contestant enter(const Testbed& testbed);

  /// Resets the module's own variables, if it has any, so that no timed run gains from an earlier one.
  void forget();

 private:
  Device& device_;
  const Candidate& candidate_;
  std::unique_ptr<Module> module_;
};

}  // namespace warpsmith
