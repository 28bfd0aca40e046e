// What evaluates the entries of a run: like GPUs, or recordings.
#pragma once

#include "app/tuning/bench/evaluator.hpp"

namespace warpsmith {

struct Bench {
  std::function<std::unique_ptr<Evaluator>(const Entry&, const LiveOptions&)> evaluator_for;
  /// How many variants it can measure at once.
  std::size_t devices = 1;
  /// Of one device; 0 for recordings.
  double memory_bytes = 0;
  bool replayed = false;
};

Bench live_bench(CompilerPool& compilers, RunnerPool& runners);
Bench replay_bench(CompilerPool& compilers, const fs::path& recordings);

/// Throws MachineError, naming --replay, if there is no such GPU.
Runner open_gpu_runner(CompilerPool& compilers, int device);

}  // namespace warpsmith
