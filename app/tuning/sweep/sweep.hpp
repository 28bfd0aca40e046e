// Many jobs under one budget, on every GPU or on a cluster.
#pragma once

#include "app/tuning/sweep/shift.hpp"
#include "app/tuning/sweep/slurm.hpp"
#include "app/tuning/tune.hpp"

namespace warpsmith {

struct SweepOptions {
  TuneOptions tune;
  bool slurm = false;
  /// Which of how many tasks this is, from 0.
  std::optional<std::pair<std::size_t, std::size_t>> task;
};

struct SweepResult {
  /// One for each kind of card.
  std::vector<Shift> shifts;
  std::optional<Submission> submission;
  bool interrupted = false;
};

SweepResult sweep(const Session& session, const SweepOptions& options);
/// Each kind of card works through the whole plan, all at the same time.
std::vector<Shift> work_shifts(const Session& session, const SweepPlan& plan, TunerOptions options,
                               const std::map<std::string, Bench>& benches, CompilerPool& compilers,
                               const fs::path& corpus);

}  // namespace warpsmith
