// The compilers themselves, and the cache in front of them. They run in worker processes only.
#pragma once

#include "engine/compile/program.hpp"

namespace warpsmith {

/// From the cache if it is there.
Binary compile(const Program& program);

/// Throws MachineError if NVRTC is missing.
Toolchain nvrtc_toolchain();
Binary compile_with_nvrtc(const Program& program);

std::string host_compiler();
Binary compile_for_emulator(const Program& program);

/// Of the files in the runtime folder that decide what a kernel is and how it is judged.
const std::string& runtime_hash();
/// The first error of a compiler's log, as "file:line: error: cause".
std::string first_error(const std::string& log);

}  // namespace warpsmith
