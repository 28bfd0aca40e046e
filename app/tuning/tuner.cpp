#include "app/tuning/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "app/output/output.hpp"
#include "app/signals.hpp"
#include "app/tuning/closing.hpp"
#include "app/tuning/pipeline.hpp"
#include "corpus/interchange.hpp"
#include "engine/judge/testbed.hpp"

namespace warpsmith {
namespace {

// Fixed, so that a replayed run is the same on any machine.
constexpr std::size_t replay_window = 4;

// Enough to keep every compiler busy while the GPUs run batteries. A budget of few variants is not spent
// before its first results are in.
std::size_t live_window(std::size_t compilers, std::size_t devices, const Budget& budget) {
  constexpr double rounds = 12;
  const std::size_t busy = 2 * (compilers + devices);
  return budget.counts_variants
             ? std::min(busy, static_cast<std::size_t>(std::max(1.0, budget.amount / rounds)))
             : busy;
}

StoredResult stored(const EntryResult& result, const Campaign& campaign) {
  StoredResult kept{result.setting.key(), result.name, "", as_json(result)};
  const FrontPoint* winner = result.winner();
  if (winner == nullptr) return kept;
  kept.best = winner->record.id;
  for (const auto& [variant, outcome] : campaign.outcomes()) {
    if (outcome.code_hash != winner->record.outcome.code_hash || !outcome.checks.full) continue;
    Built built = campaign.build(variant);
    if (built.outcome.code_hash != outcome.code_hash) continue;
    kept.image = std::move(built.candidate.image);
    kept.plan = std::move(built.candidate.plan);
    break;
  }
  return kept;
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

}  // namespace

Bench live_bench(CompilerPool& compilers, RunnerPool& runners) {
  return {[&](const Entry& entry, const LiveOptions& live) {
            return live_evaluator(entry, compilers, runners, live);
          },
          runners.size(), static_cast<double>(runners.first().device().memory_bytes)};
}

Bench replay_bench(CompilerPool& compilers, const fs::path& recordings) {
  return {[&compilers, recordings](const Entry& entry, const LiveOptions& live) {
            return replay_evaluator(entry, compilers, recordings, live.seed);
          },
          1, 0, true};
}

Runner open_gpu_runner(CompilerPool& compilers, int device) {
  const char* remedy =
      "Tuning measures times on a GPU. Without one, --replay RECORDING takes them from a recording, and "
      "'check' verifies kernels on the CPU";
  if (device == cpu_device) throw MachineError(fmt::format("the emulator yields no times. {}", remedy));
  try {
    return {compilers, device};
  } catch (const MachineError& error) {
    throw MachineError(fmt::format("{}\n{}", error.what(), remedy));
  }
}

std::size_t Tuner::enlist(const Job& job, const Entry& entry) {
  const std::uint64_t seed = options_.seed.value_or(job.seed);
  const CampaignOptions search{
      &strategy_named(options_.strategy ? Word{*options_.strategy, {}} : job.strategy), seed, options_.cold,
      options_.steer || job.steer, !options_.record.empty()};
  const LiveOptions live{seed, options_.timeout_seconds ? options_.timeout_seconds : job.timeout_seconds,
                         job.torch && !options_.no_torch, !options_.no_counters};
  if (job.llm && !bench_.replayed && !arms_.contains(&job))
    arms_[&job] = std::make_unique<RewritingArm>(*job.llm, corpus_);
  const std::size_t index = campaigns_.size();
  campaigns_.emplace_back(entry, bench_.evaluator_for(entry, live), compilers_, corpus_, search);
  groups_.push_back(job.workload && index > 0 && jobs_.back() == &job ? groups_.back() : index);
  jobs_.push_back(&job);
  shares_.push_back(0);
  if (const RewritingArm* arm = arm_of(index)) arm->recall(campaigns_.back());
  return index;
}

RewritingArm* Tuner::arm_of(std::size_t campaign) const {
  const auto found = arms_.find(jobs_[campaign]);
  return found == arms_.end() || campaigns_[campaign].templates().front().plain ? nullptr
                                                                                : found->second.get();
}

// A disturbance may have begun at any moment since the control last ran.
void Tuner::doubt_recent(std::size_t campaign, const Variant& variant) {
  while (!recent_.empty() && seconds_since(recent_.front().when) > DriftWatch::interval) recent_.pop_front();
  if (!campaigns_[campaign].outcomes().at(variant).disturbed) {
    recent_.push_back({Clock::now(), campaign, variant});
    return;
  }
  for (const auto& earlier : std::exchange(recent_, {})) campaigns_[earlier.campaign].doubt(earlier.variant);
}

// Once the spaces are spent, what is left of the budget can only go to rewrites.
bool Tuner::await_rewrite(Schedule& schedule) {
  for (bool busy = true; busy && !schedule.spent() && stop_signal == 0;) {
    busy = false;
    for (std::size_t i = 0; i < campaigns_.size(); ++i) {
      RewritingArm* arm = arm_of(i);
      if (arm == nullptr) continue;
      if (arm->collect()) return true;
      arm->offer(campaigns_[i], true);
      busy = busy || arm->busy();
    }
    if (busy) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

void Tuner::search(const Budget& budget, const Observer& learnt) {
  const std::size_t window =
      bench_.replayed ? replay_window : live_window(options_.jobs, bench_.devices, budget);
  // A worker keeps references for a third of its memory. Beyond that, each switch of entry computes one
  // again.
  double bytes = 0;
  for (const auto& campaign : campaigns_) bytes += judge_bytes(campaign.entry().op, campaign.entry().shape);
  Schedule schedule(campaigns_, groups_, budget,
                    !bench_.replayed && bytes > bench_.memory_bytes / 3 ? 8 * window : window);
  do {
    schedule.reopen();
    run_pipeline(schedule, {options_.jobs, bench_.devices, window, bench_.replayed},
                 [&](const Proposal& done) {
                   doubt_recent(done.campaign, done.variant);
                   for (const auto& [job, arm] : arms_) {
                     if (arm->collect()) schedule.reopen();
                   }
                   if (RewritingArm* arm = arm_of(done.campaign))
                     arm->offer(campaigns_[done.campaign], false);
                   learnt(schedule, done.campaign);
                 });
  } while (await_rewrite(schedule));
  for (const auto& [job, arm] : arms_) arm->stop();
  search_seconds_ = schedule.seconds();
  for (std::size_t i = 0; i < shares_.size(); ++i) shares_[i] = schedule.share(i);
}

EntryResult Tuner::close(std::size_t campaign) {
  Campaign& closing = campaigns_[campaign];
  closing.throw_if_failed();
  EntryResult result = close_campaign(closing, stop_signal != 0);
  result.budget_share = shares_[campaign];
  if (const RewritingArm* arm = arm_of(campaign)) {
    for (auto& note : arm->notes(closing)) result.notes.push_back(std::move(note));
  } else if (jobs_[campaign]->llm) {
    result.notes.emplace_back(
        "no language model was asked: a rewrite needs a template, and a GPU to time it");
  }
  // A result from the search's own times must not replace one that was closed in full.
  if (stop_signal == 0) Journal(corpus_).store(stored(result, closing));
  if (!options_.record.empty()) record(recording_part(options_.record, campaign), closing, result);
  return result;
}

TuneResult Tuner::summary(std::vector<EntryResult> results) const {
  TuneResult tuned{.search_seconds = search_seconds_, .results = std::move(results), .signal = stop_signal};
  double total_us = 0;
  for (const auto& result : tuned.results) total_us += result.total_us();
  for (auto& result : tuned.results) result.time_share = total_us > 0 ? result.total_us() / total_us : 0;
  for (const auto& campaign : campaigns_) tuned.evaluations += campaign.evaluations();
  return tuned;
}

}  // namespace warpsmith
