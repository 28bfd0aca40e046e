#include "app/tuning/campaign/retakes.hpp"

#include <utility>

#include "app/tuning/bench/drift.hpp"

namespace warpsmith {

void Retakes::consider(Schedule& schedule, const Proposal& done) {
  auto& campaigns = schedule.campaigns();
  const Outcome& outcome = campaigns[done.campaign].ledger().outcomes().at(done.variant);
  if (!outcome.ok()) return;
  while (!recent_.empty() && seconds_since(recent_.front().first) > DriftWatch::interval) recent_.pop_front();

  if (outcome.disturbed) {
    doubted_.push_back(done);
    // The disturbance may have begun at any moment since the control last ran.
    for (const auto& [when, earlier] : std::exchange(recent_, {})) {
      Ledger& ledger = campaigns[earlier.campaign].ledger();
      Outcome marked = ledger.outcomes().at(earlier.variant);
      marked.disturbed = true;
      ledger.revise(earlier.variant, marked);
      doubted_.push_back(earlier);
    }
    return;
  }

  recent_.emplace_back(Clock::now(), done);
  for (const auto& [campaign, variant] : std::exchange(doubted_, {})) {
    if (!retaken_.emplace(campaign, variant).second) continue;
    campaigns[campaign].retake(variant);
    schedule.reopen();
  }
}

}  // namespace warpsmith
