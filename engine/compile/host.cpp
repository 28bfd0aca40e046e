// CUDA source to a shared library for the emulator, with the host's C++ compiler.
#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/process.hpp"
#include "dsl/cuda/host_code.hpp"
#include "engine/compile/compilers.hpp"

namespace warpsmith {

std::string host_compiler() {
  return environment("WARPSMITH_CXX").value_or(fs::exists(WARPSMITH_BUILD_CXX) ? WARPSMITH_BUILD_CXX : "c++");
}

namespace {

Binary run_compiler(const Installation& installation, const Program& program) {
  const TemporaryFolder folder;
  const fs::path source = folder.path() / "generated.cpp";
  const fs::path library = folder.path() / "generated.so";
  const fs::path log = folder.path() / "log";
  write_bytes(source, program.source);
  // The toolkit's headers are for its own compilers. Where only the host's code needed one, an empty file
  // will do. cuComplex.h is plain C, once it leaves the vector types to the emulator.
  const fs::path emptied = folder.path() / "emptied";
  for (const auto& header : included_headers(program.kernel.empty() ? "" : program.source)) {
    if ((header.starts_with("cu") || header.starts_with("nv")) && header != "cuComplex.h" &&
        header.find("..") == std::string::npos)
      write_bytes(emptied / header, "");
  }
  // Kernels reinterpret memory freely and may spin, and a GPU compiler lets both pass.
  std::vector<std::string> command{host_compiler(),
                                   "-std=c++20",
                                   "-w",
                                   "-fpermissive",
                                   "-Wno-narrowing",
                                   "-pipe",
                                   "-shared",
                                   "-fPIC",
                                   "-fvisibility=hidden",
                                   "-fno-strict-aliasing",
                                   "-fwrapv",
                                   "-fno-exceptions",
                                   "-fno-math-errno",
                                   "-fno-threadsafe-statics",
                                   "-fno-stack-protector",
                                   "-nostdlib",
                                   "-DWS_EMULATED",
                                   "-D__CUDACC_RTC__",
                                   fmt::format("-D__CUDA_ARCH__={}0", program.target.arch),
                                   "-I",
                                   installation.runtime(),
                                   "-I",
                                   installation.kernels(),
                                   "-I",
                                   installation.kernels() / "emulated",
                                   "-I",
                                   emptied,
                                   "-idirafter",
                                   fs::path(WARPSMITH_CUDA_FOLDER) / "include",
                                   "-D__VECTOR_TYPES_H__",
                                   source,
                                   "-o",
                                   library,
                                   "-Wl,-z,defs",
                                   "-lm",
                                   "-lc",
                                   "-lgcc"};
  if (program.backend == Backend::cpu_traced) {
    command.insert(command.end(), {"-O2", "-fsanitize=thread", "--param=tsan-distinguish-volatile=1",
                                   "-ftrivial-auto-var-init=pattern"});
  } else {
    command.emplace_back("-O2");
  }
  // The compiler's driver ends with the same code for an error in the source as for a part of it that was
  // killed, so only a second failure counts.
  for (int attempt = 0; attempt < 2; ++attempt) {
    fs::remove(log);
    if (Child(command, {.own_group = false, .output = log, .errors = log}).wait() == 0)
      return {.image = read_bytes(library).value_or("")};
  }
  return {Status::compile_error, first_error(read_bytes(log).value_or(""))};
}

}  // namespace

Binary compile_for_emulator(const Installation& installation, const Program& program) {
  try {
    Binary binary = run_compiler(installation, program);
    if (binary.status == Status::ok) return binary;
    // The source is at fault only if the compiler can do without it.
    const Binary bare =
        run_compiler(installation, {"#include \"warpsmith.cuh\"\n", program.backend, program.target});
    if (bare.status == Status::ok) return binary;
    throw MachineError(bare.reason);
  } catch (const MachineError& error) {
    throw MachineError(
        fmt::format("the host's compiler, {}, cannot compile for the emulator ({}); install g++ 12 or "
                    "later, or set WARPSMITH_CXX",
                    host_compiler(), error.what()));
  }
}

}  // namespace warpsmith
