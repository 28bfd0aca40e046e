#include "app/jobs/sweep_plan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace warpsmith {
namespace {

void read_slurm(const Yaml& slurm, SweepPlan& plan) {
  constexpr std::int64_t most_tasks = 1000;
  slurm.expect_keys({"tasks", "options"}, "'slurm'");
  if (const Yaml* tasks = slurm.find("tasks")) {
    const std::int64_t count = tasks->integer("'tasks'");
    if (count < 1 || count > most_tasks)
      fail(tasks->where, fmt::format("'tasks' is from 1 to {}", most_tasks));
    plan.tasks = static_cast<std::size_t>(count);
  }
  for (const auto& option : slurm.listed("options")) {
    plan.slurm_options.push_back(option.word("an option").text);
    if (!plan.slurm_options.back().starts_with("--"))
      fail(option.where, "write each option of sbatch in its long form, as --name=value");
  }
}

Budget sum_of_budgets(const std::vector<Job>& jobs, const Location& where) {
  Budget sum{0, jobs.front().budget.counts_variants};
  for (const auto& job : jobs) {
    if (job.budget.counts_variants != sum.counts_variants)
      fail(where,
           "some of these jobs count variants and others time, so the sweep needs a 'budget' of its own");
    sum.amount += job.budget.amount;
  }
  return sum;
}

}  // namespace

std::size_t SweepPlan::entries() const {
  std::size_t count = 0;
  for (const auto& job : jobs) count += job.entries.size();
  return count;
}

SweepPlan SweepPlan::share(std::size_t task, std::size_t count) const {
  SweepPlan part{fmt::format("{}-{}of{}", id, task, count), {}, budget};
  std::size_t turn = 0;
  for (const auto& job : jobs) {
    Job& own = part.jobs.emplace_back(job);
    own.entries.clear();
    for (const auto& entry : job.entries) {
      if (turn % count == task) own.entries.push_back(entry);
      if (!job.workload || &entry == &job.entries.back()) ++turn;
    }
  }
  if (budget.counts_variants)
    part.budget.amount =
        std::ceil(budget.amount * static_cast<double>(part.entries()) / static_cast<double>(entries()));
  return part;
}

SweepPlan read_sweep(const fs::path& path, const Library& library, const std::optional<Budget>& budget) {
  const bool code = find_name({".kern", ".op", ".cu"}, path.extension().string()).has_value();
  const Yaml root = code ? Yaml{} : read_yaml(path);
  SweepPlan plan;
  std::optional<Budget> own;
  if (const Yaml* files = root.find("sweep")) {
    root.expect_keys({"sweep", "budget", "slurm"}, "a sweep");
    if (const Yaml* written = root.find("budget")) own = parse_budget(written->word("'budget'"));
    if (const Yaml* slurm = root.find("slurm")) read_slurm(*slurm, plan);
    for (const auto& file : files->list()) {
      const fs::path job = resolve_path(path.parent_path(), file.word("a job's path").text);
      static_cast<void>(read_source(job, file.where));
      plan.jobs.push_back(read_job(job, library));
      if (plan.entries() > max_entries)
        fail(file.where, fmt::format("a sweep has at most {} entries", max_entries));
    }
    if (plan.jobs.empty()) fail(files->where, "this sweep is empty");
  } else {
    plan.jobs.push_back(read_job(path, library));
  }
  if (budget) own = budget;
  plan.budget = own ? *own : sum_of_budgets(plan.jobs, root.where);
  plan.id = fs::weakly_canonical(path);
  for (const auto& job : plan.jobs) {
    for (const auto& entry : job.entries) {
      plan.id = fingerprint({plan.id, entry.name, entry.op.hash(), describe(entry.shape)});
      for (const auto& kernel : entry.templates) plan.id = fingerprint({plan.id, kernel.hash()});
    }
  }
  return plan;
}

}  // namespace warpsmith
