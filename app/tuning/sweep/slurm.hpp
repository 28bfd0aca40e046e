// A sweep as a Slurm job array. Each task writes a shard of its own, because SQLite's locks cannot be trusted
// across nodes, and a dependent job merges them.
#pragma once

#include "app/jobs/sweep_plan.hpp"

namespace warpsmith {

struct Submission {
  std::string array;
  std::string merge;
  std::size_t tasks = 0;
  /// Holds the scripts, the logs and the shards.
  fs::path folder;
};

/// `flags` are passed on to each task's `warpsmith sweep`. Throws MachineError if sbatch is missing or
/// refuses; nothing is then left in the queue, and no new file.
Submission submit(const fs::path& program, const SweepPlan& plan, const fs::path& file,
                  const fs::path& corpus, const std::vector<std::string>& flags);

}  // namespace warpsmith
