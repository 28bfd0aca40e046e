// A variant on its way from genes to something that a device can load.
#pragma once

#include "dsl/render.hpp"
#include "engine/compile/pool.hpp"
#include "engine/protocol.hpp"

namespace warpsmith {

struct Built {
  /// Its status says whether it compiled. It has the compiler's report and the code's hash.
  Outcome outcome;
  Candidate candidate;
};

/// The outcome says whether it compiled.
Built compile_rendered(CompilerPool& compilers, Rendered rendered, Backend backend, const Target& target);

/// Renders and compiles with NVRTC. With `emulated`, compiles for the CPU as well and gives that candidate;
/// a kernel that only the GPU's compiler takes is then `skipped`. Safe to call from many threads.
Built build_variant(CompilerPool& compilers, const Operator& op, const Template& kernel, const Genes& genes,
                    const Shape& shape, const Target& target, bool emulated = false);

/// An outcome from a device, with what the build knew.
Outcome with_build(Outcome outcome, const Built& built);

}  // namespace warpsmith
