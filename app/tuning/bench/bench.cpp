#include "app/tuning/bench/bench.hpp"

#include <fmt/format.h>

#include "app/tuning/bench/replays.hpp"

namespace warpsmith {

Bench live_bench(CompilerPool& compilers, RunnerPool& runners) {
  return {[&](const Entry& entry, const LiveOptions& live) {
            return live_evaluator(entry, compilers, runners, live);
          },
          runners.size(), static_cast<double>(runners.first().device().memory_bytes)};
}

Bench replay_bench(CompilerPool& compilers, const fs::path& recordings) {
  return {[replays = std::make_shared<Replays>(compilers, recordings)](const Entry& entry,
                                                                       const LiveOptions& live) {
            return replay_evaluator(entry, replays, live.seed);
          },
          1, 0, true};
}

Runner open_gpu_runner(CompilerPool& compilers, int device) {
  const char* remedy =
      "Tuning measures times on a GPU. Without one, --replay RECORDING takes them from a recording, and "
      "'check' verifies kernels on the CPU";
  if (device == cpu_device) throw MachineError(fmt::format("the emulator yields no times. {}", remedy));
  try {
    return {compilers, device};
  } catch (const MachineError& error) {
    throw MachineError(fmt::format("{}\n{}", error.what(), remedy));
  }
}

}  // namespace warpsmith
