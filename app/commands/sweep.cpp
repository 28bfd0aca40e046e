// warpsmith sweep and status: many jobs under one budget, on every GPU or on a cluster, and how far they have
// come.
#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "app/commands/commands.hpp"
#include "app/signals.hpp"
#include "corpus/recording.hpp"

namespace warpsmith {
namespace {

// By the cards' name. A GPU beyond the first that cannot be opened ends the list.
std::map<std::string, RunnerPool> open_gpus(CompilerPool& compilers, std::optional<int> only) {
  std::map<std::string, RunnerPool> pools;
  const auto add = [&](Runner runner) {
    const std::string name = runner.device().name;
    pools[name].add(std::move(runner));
  };
  add(open_gpu_runner(compilers, only.value_or(0)));
  try {
    for (int ordinal = 1; !only; ++ordinal) add({compilers, ordinal});
  } catch (const MachineError&) {  // NOLINT(bugprone-empty-catch)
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

// A shard is read through a copy: opening it from another node could harm the task that is writing it.
std::vector<SweepRow> rows_in_shard(const fs::path& shard) {
  const TemporaryFolder folder;
  std::error_code ignored;
  for (const std::string ending : {"-wal", ""})
    fs::copy_file(shard.string() + ending, folder.path() / ("copy" + ending), ignored);
  try {
    const Corpus copy(folder.path() / "copy", Corpus::Access::read);
    return Journal(copy).sweep_rows();
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

std::vector<Shift> work_shifts(const SweepPlan& plan, TunerOptions options,
                               const std::map<std::string, Bench>& benches, CompilerPool& compilers,
                               const fs::path& corpus) {
  options.jobs = std::max<std::size_t>(1, options.jobs / benches.size());
  std::vector<std::future<Shift>> pending;
  pending.reserve(benches.size());
  for (const auto& each : benches)
    pending.push_back(std::async(std::launch::async, [&] {
      return work_shift(plan, options, each.second, each.first, compilers, corpus);
    }));
  std::vector<Shift> shifts;
  shifts.reserve(pending.size());
  for (auto& shift : pending) shifts.push_back(shift.get());
  return shifts;
}

SweepResult sweep(const SweepOptions& options) {
  const TunerOptions& tuning = options.tune.tuning;
  const fs::path& corpus = options.tune.corpus;
  SweepPlan plan = read_sweep(options.tune.job, tuning.budget);
  if (tuning.strategy) strategy_named({*tuning.strategy, {}});
  if (!tuning.replay.empty()) recordings_at(tuning.replay);
  if (fs::exists(corpus)) static_cast<void>(Corpus(corpus, Corpus::Access::write));
  if (options.slurm) return {.submission = submit(plan, options.tune.job, corpus, flags_for(tuning))};
  if (options.task) plan = plan.share(options.task->first, options.task->second);

  CompilerPool compilers;
  std::map<std::string, RunnerPool> pools;
  std::map<std::string, Bench> benches;
  if (tuning.replay.empty()) {
    pools = open_gpus(compilers, options.tune.device);
  } else {
    benches["recordings (replayed)"] = replay_bench(compilers, tuning.replay);
  }
  for (auto& [name, runners] : pools) benches[name] = live_bench(compilers, runners);
  stop_gracefully_on_signals();
  auto shifts = work_shifts(plan, tuning, benches, compilers, corpus);
  return {std::move(shifts), std::nullopt, stop_signal};
}

std::vector<SweepStatus> sweep_status(const fs::path& path) {
  const Corpus corpus(path, Corpus::Access::read);
  auto rows = Journal(corpus).sweep_rows();
  std::error_code ignored;
  for (const auto& file : fs::recursive_directory_iterator(slurm_folder(path), ignored)) {
    if (file.path().extension() == ".db") std::ranges::move(rows_in_shard(file), std::back_inserter(rows));
  }
  std::ranges::stable_sort(rows, std::greater{}, &SweepRow::heartbeat);
  std::vector<SweepStatus> sweeps;
  for (auto& row : rows) {
    auto own = std::ranges::find_if(sweeps, [&](const SweepStatus& each) {
      return each.rows.front().sweep == row.sweep && each.rows.front().device == row.device;
    });
    if (own == sweeps.end()) own = sweeps.insert(own, {running(row), row.seconds, row.seconds_left, {}});
    if (std::ranges::find(own->rows, row.position, &SweepRow::position) == own->rows.end())
      own->rows.push_back(std::move(row));
  }
  for (auto& each : sweeps) std::ranges::sort(each.rows, {}, &SweepRow::position);
  return sweeps;
}

}  // namespace warpsmith
