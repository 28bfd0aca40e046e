// What a template may know about the GPU that it is compiled for.
#pragma once

#include <cstdint>
#include <string>

#include "base/shape.hpp"

namespace warpsmith {

struct Target {
  /// 90 for sm_90.
  int arch = 90;
  int sms = 132;
  /// Bytes of shared memory that one block may have.
  std::int64_t shared_limit = 232'448;

  /// A typical card of an architecture written like "sm_90a" or "80".
  static Target named(const std::string& name);

  /// "sm_90"
  [[nodiscard]] std::string name() const;
  /// "sm_90a": with the suffix that unlocks the architecture's own instructions.
  [[nodiscard]] std::string compiler_name() const;
  /// ARCH, SMS and SMEM.
  [[nodiscard]] Shape constants() const { return {{"ARCH", arch}, {"SMS", sms}, {"SMEM", shared_limit}}; }
};

}  // namespace warpsmith
