// A sweep's file: the jobs that share a night, all read and checked before anything runs.
#pragma once

#include "app/jobs/job.hpp"

namespace warpsmith {

struct SweepPlan {
  /// Tells this sweep from others in a corpus. It changes with the file's path, the entries and their
  /// templates.
  std::string id;
  std::vector<Job> jobs;
  /// The sweep's own, else the sum of its jobs'.
  Budget budget;
  std::size_t tasks = 1;
  std::vector<std::string> slurm_options;

  [[nodiscard]] std::size_t entries() const;
  /// What one of `count` tasks does: whole workloads and single entries, dealt in turn. A duration holds for
  /// each task; a count of variants is shared out.
  [[nodiscard]] SweepPlan share(std::size_t task, std::size_t count) const;
};

/// A job's file is a sweep of one. `budget` overrides the file's.
SweepPlan read_sweep(const fs::path& path, const Library& library, const std::optional<Budget>& budget);

}  // namespace warpsmith
