// Source on its way to a compiler, and what comes back. A failed compile is a value, with its log.
#pragma once

#include <string>

#include "base/outcome.hpp"
#include "base/target.hpp"

namespace warpsmith {

enum class Backend : std::uint8_t {
  /// NVRTC, to a cubin.
  gpu,
  /// The host's compiler, to a shared library for the emulator.
  cpu,
  /// The same, telling the emulator of every load and store.
  cpu_traced,
};

struct Program {
  std::string source;
  Backend backend = Backend::gpu;
  Target target;
  /// For NVRTC, in place of the usual ones; as in `Toolchain`.
  std::string options;
  /// Of a plain kernel: its C++ name, and the options that its user added.
  std::string kernel;
  std::vector<std::string> own_options;
  /// The source as nvcc takes it, if NVRTC cannot compile the other.
  std::string with_host_code;
};

struct Binary {
  Status status = Status::ok;
  /// The first error, if it failed.
  std::string reason;
  std::string image;
  Resources resources;
  /// What the linker calls `Program::kernel`.
  std::string entry;
  /// As in `Outcome`.
  bool inconclusive = false;
};

/// What a GPU binary depends on besides its source.
struct Toolchain {
  std::string compiler;
  /// Space-separated, without the architecture and include paths.
  std::string options;
  /// A hash of the prelude and the judge's kernels.
  std::string runtime;
  /// That it compiles for, as in `Target`, from the oldest.
  std::vector<int> architectures;
};

}  // namespace warpsmith
