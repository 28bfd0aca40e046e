#include "app/tuning/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "corpus/recording.hpp"

namespace warpsmith {
namespace {

// By the cards' name. Beyond the first GPU, one that the toolkit does not serve is left out.
std::map<std::string, RunnerPool> open_gpus(CompilerPool& compilers, std::optional<int> only) {
  std::map<std::string, RunnerPool> pools;
  const auto add = [&](Runner runner) {
    const std::string name = runner.device().name;
    pools[name].add(std::move(runner));
  };
  add(open_gpu_runner(compilers, only.value_or(0)));
  for (int ordinal = 1; !only; ++ordinal) {
    try {
      add({compilers, ordinal});
    } catch (const UnusableGpu&) {
      continue;
    } catch (const MachineError&) {
      break;
    }
  }
  return pools;
}

std::vector<std::string> flags_for(const TunerOptions& options) {
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, const std::string& value) {
    flags.insert(flags.end(), {flag, value});
  };
  if (options.budget)
    add("--budget", fmt::format(fmt::runtime(options.budget->counts_variants ? "{:.0f}" : "{:f}s"),
                                options.budget->amount));
  if (options.seed) add("--seed", std::to_string(*options.seed));
  if (options.strategy) add("--strategy", *options.strategy);
  if (options.timeout_seconds) add("--timeout", fmt::format("{:f}s", *options.timeout_seconds));
  if (!options.replay.empty()) add("--replay", fs::absolute(options.replay));
  for (const auto& [flag, given] :
       {std::pair("--cold", options.cold), std::pair("--no-torch", options.no_torch),
        std::pair("--no-counters", options.no_counters), std::pair("--steer", options.steer)}) {
    if (given) flags.emplace_back(flag);
  }
  return flags;
}

}  // namespace

std::vector<Shift> work_shifts(const Session& session, const SweepPlan& plan, TunerOptions options,
                               const std::map<std::string, Bench>& benches, CompilerPool& compilers,
                               const fs::path& corpus) {
  options.jobs = std::max<std::size_t>(1, options.jobs / benches.size());
  std::vector<std::future<Shift>> pending;
  pending.reserve(benches.size());
  for (const auto& each : benches)
    pending.push_back(std::async(std::launch::async, [&] {
      return work_shift(session, plan, options, each.second, each.first, compilers, corpus);
    }));
  std::vector<Shift> shifts;
  shifts.reserve(pending.size());
  for (auto& shift : pending) shifts.push_back(shift.get());
  return shifts;
}

SweepResult sweep(const Session& session, const SweepOptions& options) {
  const TunerOptions& tuning = options.tune.tuning;
  const fs::path& corpus = options.tune.corpus;
  SweepPlan plan = read_sweep(options.tune.job, session.library(), tuning.budget);
  if (tuning.strategy) strategy_named({*tuning.strategy, {}});
  if (!tuning.replay.empty()) recordings_at(tuning.replay);
  if (fs::exists(corpus)) static_cast<void>(Corpus(corpus, Corpus::Access::write));
  if (options.slurm)
    return {.submission =
                submit(session.installation.program(), plan, options.tune.job, corpus, flags_for(tuning))};
  if (options.task) plan = plan.share(options.task->first, options.task->second);

  CompilerPool compilers(session.workers(plan.jobs));
  std::map<std::string, RunnerPool> pools;
  std::map<std::string, Bench> benches;
  if (tuning.replay.empty()) {
    pools = open_gpus(compilers, options.tune.device);
  } else {
    benches["recordings (replayed)"] = replay_bench(compilers, tuning.replay);
  }
  for (auto& [name, runners] : pools) benches[name] = live_bench(compilers, runners);

  auto shifts = work_shifts(session, plan, tuning, benches, compilers, corpus);
  return {std::move(shifts), std::nullopt, session.stopped()};
}

}  // namespace warpsmith
