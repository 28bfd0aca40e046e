#include "app/tuning/tune.hpp"

#include <fmt/format.h>

#include "app/tuning/campaign/keeping.hpp"
#include "app/tuning/patch.hpp"
#include "corpus/recording.hpp"

namespace warpsmith {
namespace {

EntryResult failed_result(const Job& job, const Entry& entry, const Setting& card, const std::string& cause) {
  return {.name = entry.name,
          .setting = {.source = card.source,
                      .device = card.device,
                      .target = card.target,
                      .operator_name = entry.op.name,
                      .shape = entry.shape},
          .workload = workload_of(job),
          .calls = entry.calls,
          .notes = {"this entry failed: " + cause}};
}

}  // namespace

TuneResult tune_on(const Session& session, const Job& job, const TunerOptions& options, const Bench& bench,
                   CompilerPool& compilers, Corpus& corpus) {
  Tuner tuner(session, options, bench, compilers, corpus);
  std::map<std::size_t, std::string> failures;
  std::vector<std::size_t> entry_of;
  for (std::size_t i = 0; i < job.entries.size() && (i == 0 || !session.stopped()); ++i) {
    // Bad input is still refused before anything is tuned.
    try {
      const Campaign& campaign = tuner.campaigns()[tuner.enlist(job, job.entries[i])];
      entry_of.push_back(i);
      session.tell(Progress::Kind::note,
                   fmt::format("{}: {} {}; {} outcomes are already in the corpus", campaign.entry().name,
                               bench.replayed ? "replaying times recorded on" : "tuning on",
                               campaign.evaluator().setting().device, campaign.ledger().outcomes().size()));
    } catch (const sql::Failure&) {
      throw;
    } catch (const MachineError& error) {
      failures[i] = error.what();
    }
  }

  tuner.search(options.budget.value_or(job.budget), nullptr);
  tuner.cover_ranges();
  for (std::size_t campaign = 0; campaign < entry_of.size(); ++campaign) {
    if (const auto failure = attempt_entry([&] { tuner.close(campaign); }))
      failures[entry_of[campaign]] = *failure;
  }

  TuneResult tuned = tuner.summary();
  if (tuned.results.empty()) {
    if (!entry_of.empty()) tuner.campaigns().front().throw_if_failed();
    throw MachineError(failures.begin()->second);
  }
  const Setting card = tuned.results.front().setting;
  for (const auto& [position, cause] : failures) {
    tuned.results.insert(tuned.results.begin() + static_cast<std::ptrdiff_t>(position),
                         failed_result(job, job.entries[position], card, cause));
  }
  return tuned;
}

TuneResult tune(const Session& session, const TuneOptions& options) {
  const auto start = Clock::now();
  const Job job = read_job(options.job, session.library());
  const TunerOptions& tuning = options.tuning;
  const bool replayed = !tuning.replay.empty();
  if (replayed && !tuning.record.empty())
    fail({}, "--record needs measured times, so it cannot go with --replay");
  if (!tuning.record.empty()) check_room_for_recording(tuning.record, job.entries.size());
  if (tuning.strategy) strategy_named({*tuning.strategy, {}});

  // Whatever can be refused quickly is refused before any reference is computed or any file is made.
  CompilerPool compilers(session.workers({&job, 1}));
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

  TuneResult tuned = tune_on(session, job, tuning, bench, compilers, *corpus);
  save_winners(job, *corpus, options.corpus.parent_path(), tuned);
  tuned.seconds = seconds_since(start);
  return tuned;
}

}  // namespace warpsmith
