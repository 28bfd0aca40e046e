#include "app/tuning/doctor.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "dsl/library.hpp"
#include "engine/compile/cache.hpp"
#include "engine/compile/compilers.hpp"
#include "engine/runner.hpp"
#include "engine/toolkit.hpp"

namespace warpsmith {

Checkup doctor(const Session& session, int device) {
  constexpr int ampere = 80;
  Checkup checkup;
  const auto attempt = [&](const char* part, const char* consequence,
                           const std::function<std::string()>& probe) {
    try {
      checkup.findings.push_back({part, true, probe()});
    } catch (const MachineError& error) {
      checkup.findings.push_back({part, false, fmt::format("{}. {}", error.what(), consequence)});
    }
    return checkup.findings.back().ok;
  };
  CompilerPool compilers(session.workers());
  const auto compiles = [&](Backend backend) {
    const Binary binary =
        compilers.compile({"#include \"warpsmith.cuh\"\n", backend, Target::named("sm_80")});
    if (binary.status != Status::ok) throw MachineError(binary.reason);
  };

  checkup.usable = attempt("compiler", "Nothing can be compiled", [&] {
    compiles(Backend::gpu);
    return compilers.toolchain().compiler;
  });
  attempt("emulator", "Kernels cannot be checked on the CPU", [&] {
    compiles(Backend::cpu_traced);
    return host_compiler();
  });
  if (device != cpu_device) {
    attempt("GPU", "'check' can use the emulator, and 'tune' needs --replay", [&] {
      Runner runner(compilers, device);
      if (const DeviceInfo& found = runner.device(); found.target.arch < ampere) {
        checkup.findings.push_back(
            {"card", false,
             fmt::format("{} is {}. The library's GEMMs and attention need sm_{} (Ampere) or later; tune "
                         "those on a newer "
                         "card. Other operators and your own kernels can be tuned here",
                         found.name, found.target.name(), ampere)});
      }
      checkup.ceilings = runner.ceilings();
      const DeviceInfo& gpu = checkup.gpu.emplace(runner.device());
      return fmt::format("{} ({}, {} SMs, {} MiB of L2, {} GiB; driver for {})", gpu.name, gpu.target.name(),
                         gpu.target.sms, gpu.l2_bytes >> 20U, gpu.memory_bytes >> 30U, gpu.driver);
    });
  }
  attempt("CUPTI", "No hardware counters can be read; install it, or set CUDA_HOME", [] {
    return SharedLibrary(toolkit_names("cupti"), toolkit_folders()).folder().lexically_normal().string();
  });
  attempt("cuBLASLt", "GEMMs have no library baseline; install it, or set CUDA_HOME", [] {
    return SharedLibrary(toolkit_names("cublasLt"), toolkit_folders()).folder().lexically_normal().string();
  });
  attempt("PyTorch", "It is an optional baseline; install it, or set WARPSMITH_PYTHON", [] {
    const std::string python = python_program();
    if (Child({python, "-c", "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"})
            .wait() != 0)
      throw MachineError(python + " does not have it");
    return "in " + python;
  });
  attempt("templates", "The installation is incomplete", [&] {
    const auto names = session.library().operator_names();
    if (names.empty()) throw MachineError("none under " + session.installation.templates().string());
    return join(names, ", ");
  });
  checkup.findings.push_back({"cache", true, cache_folder()});
  return checkup;
}

}  // namespace warpsmith
