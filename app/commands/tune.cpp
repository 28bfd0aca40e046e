// warpsmith tune: a job goes in, and verified, timed kernels come out.
#include <fmt/format.h>

#include <algorithm>

#include "app/commands/commands.hpp"
#include "app/output/progress.hpp"
#include "app/signals.hpp"
#include "app/tuning/closing.hpp"
#include "app/tuning/pipeline.hpp"
#include "corpus/interchange.hpp"
#include "engine/judge/testbed.hpp"

namespace warpsmith {
namespace {

// Fixed, so that a replayed run is the same on any machine.
constexpr std::size_t replay_window = 4;

// Enough to keep every compiler busy while the GPU runs a battery. A budget of few variants is not spent
// before its first results are in.
std::size_t live_window(std::size_t compilers, const Budget& budget) {
  constexpr double rounds = 12;
  const std::size_t busy = 2 * compilers + 2;
  return budget.counts_variants
             ? std::min(busy, static_cast<std::size_t>(std::max(1.0, budget.amount / rounds)))
             : busy;
}

Runner open_gpu_runner(CompilerPool& compilers, int device) {
  const char* remedy =
      "tune measures times on a GPU. Without one, --replay RECORDING takes them from a recording, and "
      "'check' verifies kernels on the CPU";
  if (device == cpu_device) throw MachineError(fmt::format("the emulator yields no times: {}", remedy));
  try {
    return {compilers, device};
  } catch (const MachineError& error) {
    throw MachineError(fmt::format("{}\n{}", error.what(), remedy));
  }
}

// The worker keeps references for a third of its memory. Beyond that, each switch of entry computes one
// again.
std::size_t slice_length(const Job& job, const Runner* runner, std::size_t window) {
  double bytes = 0;
  for (const auto& entry : job.entries) bytes += judge_bytes(entry.op, entry.shape);
  return runner && bytes > static_cast<double>(runner->device().memory_bytes) / 3 ? 8 * window : window;
}

void record(const fs::path& path, const Campaign& campaign, const EntryResult& result) {
  RecordingLabel label;
  if (const FrontPoint* winner = result.winner()) label.noise = winner->noise;
  for (const auto& [name, kind, full_precision, time_us, error] : result.baselines) {
    if (kind != "default_variant") label.baselines.push_back({name, kind, full_precision, time_us, error});
  }
  std::vector<Record> records;
  for (const auto& [variant, outcome] : campaign.outcomes()) records.push_back(campaign.record(variant));
  export_recording(path, result.setting, records, std::move(label));
}

void add_up(TuneResult& tuned, const Schedule& schedule) {
  const auto weight = [](const EntryResult& result) {
    return result.winner() != nullptr ? result.calls * result.winner()->time_us : 0;
  };
  double total_us = 0;
  for (const auto& result : tuned.results) total_us += weight(result);
  for (std::size_t i = 0; i < tuned.results.size(); ++i) {
    tuned.results[i].time_share = total_us > 0 ? weight(tuned.results[i]) / total_us : 0;
    tuned.results[i].budget_share = schedule.share(i);
    const Evaluations counts = schedule.campaigns()[i].evaluations();
    Evaluations& sum = tuned.evaluations;
    sum.total += counts.total;
    sum.reused += counts.reused;
    sum.same_code += counts.same_code;
    std::ranges::transform(sum.by_status, counts.by_status, sum.by_status.begin(), std::plus{});
  }
}

}  // namespace

TuneResult tune(const TuneOptions& options) {
  const auto start = Clock::now();
  const Job job = read_job(options.job);
  const bool replayed = !options.replay.empty();
  if (replayed && !options.record.empty())
    fail({}, "--record needs measured times, so it cannot go with --replay");
  const std::uint64_t seed = options.seed.value_or(job.seed);
  const CampaignOptions search{&strategy_named(options.strategy ? Word{*options.strategy, {}} : job.strategy),
                               seed, options.cold, options.steer || job.steer, !options.record.empty()};
  const LiveOptions live{seed, options.timeout_seconds ? options.timeout_seconds : job.timeout_seconds,
                         job.torch && !options.no_torch, !options.no_counters};

  // Whatever can be refused quickly is refused before any reference is computed or any file is made.
  CompilerPool compilers;
  RunnerPool runners;
  std::optional<Corpus> corpus;
  std::vector<std::unique_ptr<Evaluator>> evaluators(job.entries.size());
  if (fs::exists(options.corpus)) corpus.emplace(options.corpus, Corpus::Access::write);
  if (!replayed) runners.add(open_gpu_runner(compilers, options.device));
  Runner* runner = replayed ? nullptr : &runners.first();
  for (std::size_t i = 0; i < job.entries.size(); ++i) {
    const Entry& entry = job.entries[i];
    if (runner) {
      runner->check_fits(entry.op, entry.shape, entry.where);
      static_cast<void>(entry.spaces(runner->device().target));
    } else {
      evaluators[i] = replay_evaluator(entry, compilers, options.replay, seed);
    }
  }
  if (!corpus) corpus.emplace(options.corpus, Corpus::Access::write);

  Progress progress;
  std::deque<Campaign> campaigns;
  for (std::size_t i = 0; i < job.entries.size(); ++i) {
    const Entry& entry = job.entries[i];
    if (runner) evaluators[i] = live_evaluator(entry, compilers, runners, live);
    const Campaign& campaign =
        campaigns.emplace_back(entry, std::move(evaluators[i]), compilers, *corpus, search);
    progress.say(fmt::format("{}: {} {}; {} outcomes are already in the corpus", entry.name,
                             replayed ? "replaying times recorded on" : "tuning on",
                             campaign.evaluator().setting().device, campaign.outcomes().size()));
  }

  stop_gracefully_on_signals();
  const Budget budget = options.budget.value_or(job.budget);
  const std::size_t window = replayed ? replay_window : live_window(options.jobs, budget);
  Schedule schedule(campaigns, budget, job.workload, slice_length(job, runner, window));
  run_pipeline(schedule, {options.jobs, window, replayed}, [&](const Campaign& campaign) {
    if (!progress.due()) return;
    const double best_us = campaign.best_us();
    progress.show(fmt::format("{}: best {}{} | {} tried, {:.1f}/s | {} left", campaign.entry().name,
                              best_us > 0 ? format_time(best_us) : "none yet", replayed ? " (replayed)" : "",
                              schedule.done(), static_cast<double>(schedule.done()) / schedule.seconds(),
                              format_duration(schedule.seconds_left())));
  });

  TuneResult tuned{.workload = job.workload, .search_seconds = schedule.seconds()};
  for (auto& campaign : campaigns) {
    if (stop_signal == 0)
      progress.show(fmt::format("{}: verifying the leaders{}", campaign.entry().name,
                                replayed ? " on the emulator" : ", and timing them beside the baselines"));
    tuned.results.push_back(close_campaign(campaign, stop_signal != 0));
    if (!options.record.empty())
      record(recording_part(options.record, tuned.results.size() - 1), campaign, tuned.results.back());
  }
  add_up(tuned, schedule);
  tuned.seconds = seconds_since(start);
  tuned.signal = stop_signal;
  return tuned;
}

}  // namespace warpsmith
