// The options that `tune` and `sweep` share.
#pragma once

#include "app/cli/flags.hpp"
#include "app/tuning/tune.hpp"

namespace warpsmith {

inline void declare_tuning(Flags& flags, TuneOptions& options, bool& details) {
  TunerOptions& tuning = options.tuning;
  flags.parsed("--budget", "B", "A duration (90s, 10m, 8h) or a count of variants",
               [&tuning](const std::string& text) { tuning.budget = parse_budget({text, {}}); });
  flags.parsed("--strategy", "S", "auto, genetic, bandit, random or exhaustive",
               [&tuning](const std::string& text) { tuning.strategy = text; });
  flags.path("--replay", "RECORDING", "Take times from a recording, or a folder of them", tuning.replay);
  flags.toggle("--cold", "Take no hints from other GPUs, shapes or template versions", tuning.cold);
  flags.toggle("--steer", "Let each parent's counters steer its mutations", tuning.steer);
  flags.toggle("--details", "Show each entry of a workload in full", details);
  flags.no_torch(tuning.no_torch);
  flags.no_counters(tuning.no_counters);
  flags.device(options.device);
  flags.seed(tuning.seed);
  flags.jobs(tuning.jobs);
  flags.timeout(tuning.timeout_seconds);
}

}  // namespace warpsmith
