// The compilers themselves, and the cache in front of them. They run in worker processes only.
#pragma once

#include "base/installation.hpp"
#include "engine/compile/program.hpp"

namespace warpsmith {

/// From the cache if it is there.
Binary compile(const Installation& installation, const Program& program);

/// Throws MachineError if NVRTC is missing.
Toolchain nvrtc_toolchain(const Installation& installation);
Binary compile_with_nvrtc(const Installation& installation, const Program& program);

/// Empty if there is none.
fs::path find_nvcc();
/// Compiles `with_host_code`.
Binary compile_with_nvcc(const Installation& installation, const Program& program);

std::string host_compiler();
Binary compile_for_emulator(const Installation& installation, const Program& program);

/// Of the installed files that decide what a kernel is and how it is judged. A worker reads them once.
const std::string& runtime_hash(const Installation& installation);
/// The most that any kernel uses, from the assembler's report.
Resources resources_in(const std::string& log);
/// The first error of a compiler's log, as "file:line: error: cause".
std::string first_error(const std::string& log);

}  // namespace warpsmith
