// warpsmith tune: a job goes in, and verified, timed kernels come out.
#include <fmt/format.h>

#include "app/commands/commands.hpp"
#include "app/output/progress.hpp"
#include "app/signals.hpp"

namespace warpsmith {

TuneResult tune(const TuneOptions& options) {
  const auto start = Clock::now();
  const Job job = read_job(options.job);
  const TunerOptions& tuning = options.tuning;
  const bool replayed = !tuning.replay.empty();
  if (replayed && !tuning.record.empty())
    fail({}, "--record needs measured times, so it cannot go with --replay");
  if (tuning.strategy) strategy_named({*tuning.strategy, {}});

  // Whatever can be refused quickly is refused before any reference is computed or any file is made.
  CompilerPool compilers;
  RunnerPool runners;
  std::optional<Corpus> corpus;
  if (fs::exists(options.corpus)) corpus.emplace(options.corpus, Corpus::Access::write);
  if (!replayed) runners.add(open_gpu_runner(compilers, options.device.value_or(0)));
  const Bench bench = replayed ? replay_bench(compilers, tuning.replay) : live_bench(compilers, runners);
  for (const auto& entry : job.entries) {
    if (replayed) {
      bench.evaluator_for(entry, {});
    } else {
      runners.first().check_fits(entry.op, entry.shape, entry.where);
      static_cast<void>(entry.spaces(runners.first().device().target));
    }
  }
  if (!corpus) corpus.emplace(options.corpus, Corpus::Access::write);

  Progress progress;
  Tuner tuner(tuning, bench, compilers, *corpus);
  for (const auto& entry : job.entries) {
    const Campaign& campaign = tuner.campaigns()[tuner.enlist(job, entry)];
    progress.say(fmt::format("{}: {} {}; {} outcomes are already in the corpus", entry.name,
                             replayed ? "replaying times recorded on" : "tuning on",
                             campaign.evaluator().setting().device, campaign.outcomes().size()));
  }
  stop_gracefully_on_signals();
  tuner.search(tuning.budget.value_or(job.budget), [&](const Schedule& schedule, std::size_t campaign) {
    if (progress.due()) progress.show(progress_line(schedule, campaign));
  });

  std::vector<EntryResult> results;
  for (const auto& entry : job.entries) {
    if (stop_signal == 0) {
      progress.show(fmt::format("{}: verifying the leaders{}", entry.name,
                                replayed ? " on the emulator" : ", and timing them beside the baselines"));
    }
    results.push_back(tuner.close(results.size()));
  }
  TuneResult tuned = tuner.summary(std::move(results));
  tuned.workload = job.workload;
  tuned.seconds = seconds_since(start);
  return tuned;
}

}  // namespace warpsmith
