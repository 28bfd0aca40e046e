// The whole battery on one variant, on whichever device there is.
#pragma once

#include "engine/build.hpp"
#include "engine/runner.hpp"

namespace warpsmith {

/// `shape` itself on a GPU; on the emulator, one that is small enough and at which the variant is valid.
Shape shape_to_check(const DeviceInfo& device, const Operator& op, const Template& kernel, const Genes& genes,
                     const Shape& shape);

/// Problems that a runner has prepared, so that each is prepared once.
class Checker {
 public:
  Checker(CompilerPool& compilers, int ordinal, const Target& emulated)
      : runner_(compilers, ordinal, emulated) {}

  [[nodiscard]] Runner& runner() { return runner_; }

  /// `built` is for this device and shape. No timing.
  Outcome check(const Operator& op, const Shape& shape, const Location& written_at, const Built& built,
                std::uint64_t seed, double timeout_seconds);

 private:
  Runner runner_;
  std::map<std::string, Problem> problems_;
};

/// For one run of a candidate whose speed nothing is known of.
inline constexpr double default_timeout_seconds = 10;

}  // namespace warpsmith
