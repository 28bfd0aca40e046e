#include "app/tuning/campaign/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/tuning/campaign/closing.hpp"
#include "app/tuning/campaign/keeping.hpp"
#include "app/tuning/campaign/pipeline.hpp"
#include "app/tuning/campaign/ranges.hpp"
#include "app/tuning/campaign/retakes.hpp"
#include "corpus/recording.hpp"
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

}  // namespace

Tuner::Tuner(const Session& session, TunerOptions options, Bench bench, CompilerPool& compilers,
             Corpus& corpus)
    : session_(session),
      options_(std::move(options)),
      bench_(std::move(bench)),
      compilers_(compilers),
      corpus_(corpus),
      rewriters_(session, corpus, !bench_.replayed) {}

std::size_t Tuner::enlist(const Job& job, const Entry& entry) {
  const std::uint64_t seed = options_.seed.value_or(job.seed);
  const CampaignOptions search{
      &strategy_named(options_.strategy ? Word{*options_.strategy, {}} : job.strategy),
      seed,
      options_.cold,
      options_.steer || job.steer,
      !options_.record.empty(),
      session_.installation.share() / "tuned.csv"};
  const LiveOptions live{seed, options_.timeout_seconds ? options_.timeout_seconds : job.timeout_seconds,
                         job.torch && !options_.no_torch, !options_.no_counters};
  rewriters_.engage(job);
  Campaign& campaign =
      campaigns_.emplace_back(entry, bench_.evaluator_for(entry, live), compilers_, corpus_, search);
  enlisted_.push_back({&job});
  rewriters_.enlist(job, campaign);
  return campaigns_.size() - 1;
}

void Tuner::search(const Budget& budget, const Observer& learnt) {
  const std::size_t window =
      bench_.replayed ? replay_window : live_window(options_.jobs, bench_.devices, budget);
  std::vector<std::size_t> groups;
  const DeviceInfo card{.memory_bytes = static_cast<std::int64_t>(bench_.memory_bytes)};
  double kept = 0;
  for (std::size_t i = 0; i < campaigns_.size(); ++i) {
    const Job* job = enlisted_[i].job;
    groups.push_back(job->workload && i > 0 && enlisted_[i - 1].job == job ? groups.back() : i);
    kept += share_of_kept_memory(campaigns_[i].entry().op, campaigns_[i].entry().shape,
                                 campaigns_[i].evaluator().setting().timing, card);
  }
  // Once a worker cannot keep all references, each switch of entry computes one again.
  const std::size_t slice = !bench_.replayed && kept > 1 ? 8 * window : 1;
  std::vector<std::vector<Campaign*>> all_ranges;
  for (const auto& numbers : ranges()) all_ranges.push_back(campaigns_of(numbers));

  Schedule schedule(campaigns_, std::move(groups), ranges(), budget, slice, session_.stop);
  Retakes retakes;
  const auto work = [&](bool asking) {
    schedule.reopen();
    run_pipeline(schedule, {options_.jobs, bench_.devices, window, bench_.replayed},
                 [&](const Proposal& done) {
                   retakes.consider(schedule, done);
                   for (const auto& range : all_ranges)
                     offer_to_neighbours(range, campaigns_[done.campaign], done.variant);
                   if (asking) rewriters_.consider(schedule, done.campaign);
                   session_.tell(Progress::Kind::tick, progress_line(schedule, done.campaign));
                   if (learnt) learnt(schedule, done.campaign);
                 });
  };
  do {
    work(true);
  } while (rewriters_.await(schedule));
  rewriters_.stop();
  if (std::ranges::any_of(campaigns_, &Campaign::put_newcomer_first)) work(false);
  search_seconds_ = schedule.seconds();
  for (std::size_t i = 0; i < enlisted_.size(); ++i) enlisted_[i].budget_share = schedule.share(i);
}

std::vector<std::vector<std::size_t>> Tuner::ranges() const {
  std::map<std::pair<const Job*, std::size_t>, std::vector<std::size_t>> members;
  for (std::size_t i = 0; i < campaigns_.size(); ++i) {
    if (const auto& range = campaigns_[i].entry().range)
      members[{enlisted_[i].job, range->number}].push_back(i);
  }
  std::vector<std::vector<std::size_t>> all;
  all.reserve(members.size());
  for (auto& [range, numbers] : members) all.push_back(std::move(numbers));
  return all;
}

std::vector<Campaign*> Tuner::campaigns_of(const std::vector<std::size_t>& numbers) {
  std::vector<Campaign*> members;
  members.reserve(numbers.size());
  for (const std::size_t number : numbers) members.push_back(&campaigns_[number]);
  return members;
}

void Tuner::cover_ranges() {
  for (const auto& numbers : ranges()) {
    if (session_.stopped()) break;
    session_.tell(Progress::Kind::step, "timing each size's best variant at the others");
    // After a failure here, each entry still closes with its own best.
    const auto failure =
        attempt_entry([&] { cover_range(campaigns_of(numbers), options_.jobs, session_.stop); });
    if (failure) session_.tell(Progress::Kind::note, "a range's entries could not be compared: " + *failure);
  }
}

const EntryResult& Tuner::close(std::size_t campaign) {
  Campaign& closing = campaigns_[campaign];
  closing.throw_if_failed();
  if (!session_.stopped()) {
    session_.tell(
        Progress::Kind::step,
        fmt::format("{}: verifying the leaders{}", closing.entry().name,
                    bench_.replayed ? " on the emulator" : ", and timing them beside the baselines"));
  }
  EntryResult result = close_campaign(closing, session_.stopped());
  Enlisted& own = enlisted_[campaign];
  result.workload = workload_of(*own.job);
  result.budget_share = own.budget_share;
  for (auto& note : rewriters_.notes(closing)) result.notes.push_back(std::move(note));

  // A result from the search's own times must not replace one that was closed in full.
  if (!session_.stopped()) keep_result(corpus_, closing, result);
  if (!options_.record.empty()) keep_recording(recording_part(options_.record, campaign), closing, result);
  return own.result.emplace(std::move(result));
}

TuneResult Tuner::summary() const {
  TuneResult tuned{.search_seconds = search_seconds_, .interrupted = session_.stopped()};
  std::map<const Job*, double> total_us;
  for (const auto& each : enlisted_) total_us[each.job] += each.result ? each.result->total_us() : 0;
  for (const auto& each : enlisted_) {
    if (!each.result) continue;
    EntryResult& result = tuned.results.emplace_back(*each.result);
    if (result.best) result.time_share = result.total_us() / total_us[each.job];
  }
  for (const auto& numbers : ranges()) {
    std::vector<const EntryResult*> results;
    for (const std::size_t number : numbers) {
      if (const auto& result = enlisted_[number].result) results.push_back(&*result);
    }
    tuned.ranges.push_back(served_sizes(corpus_, campaigns_[numbers.front()].entry(), results));
  }
  for (const auto& campaign : campaigns_) tuned.evaluations += campaign.ledger().evaluations();
  return tuned;
}

std::optional<std::string> attempt_entry(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const sql::Failure&) {
    throw;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace warpsmith
