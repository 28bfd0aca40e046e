#include "app/tuning/llm/rewriters.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "app/tuning/llm/arm.hpp"

namespace warpsmith {

Rewriters::Rewriters(const Session& session, Corpus& corpus, bool timed)
    : session_(session), corpus_(corpus), timed_(timed) {}

Rewriters::~Rewriters() = default;

void Rewriters::engage(const Job& job) {
  if (job.llm && timed_ && !arms_.contains(&job))
    arms_.emplace(&job, std::make_unique<RewritingArm>(session_, *job.llm, corpus_));
}

void Rewriters::enlist(const Job& job, Campaign& campaign) {
  if (!job.llm) return;
  jobs_[&campaign] = &job;

  if (RewritingArm* arm = arm_of(campaign)) arm->enlist(campaign);
}

RewritingArm* Rewriters::arm_of(const Campaign& campaign) {
  const auto job = jobs_.find(&campaign);
  if (job == jobs_.end()) return nullptr;
  const auto arm = arms_.find(job->second);
  return arm == arms_.end() ? nullptr : arm->second.get();
}

void Rewriters::consider(Schedule& schedule, std::size_t campaign) {
  for (auto& [job, arm] : arms_) {
    if (arm->collect()) schedule.reopen();
  }
  const Campaign& learnt = schedule.campaigns()[campaign];
  if (RewritingArm* arm = arm_of(learnt)) arm->offer(learnt, false);
}

bool Rewriters::await(const Schedule& schedule) {
  for (bool busy = true; busy && !schedule.spent() && !schedule.stopped();) {
    for (auto& [job, arm] : arms_) {
      if (arm->collect()) return true;
    }
    const auto& campaigns = schedule.campaigns();
    for (bool started = true; std::exchange(started, false);) {
      for (std::size_t i = turn_, end = turn_ + campaigns.size(); i < end; ++i) {
        const Campaign& campaign = campaigns[i % campaigns.size()];
        RewritingArm* arm = arm_of(campaign);
        if (arm == nullptr || !arm->offer(campaign, true)) continue;
        started = true;
        turn_ = i + 1;
      }
    }
    busy = std::ranges::any_of(
        arms_, [&](const auto& arm) { return arm.second->worth_awaiting(schedule.seconds_left()); });
    if (busy) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

void Rewriters::stop() {
  for (auto& [job, arm] : arms_) arm->stop();
}

std::vector<std::string> Rewriters::notes(const Campaign& campaign) {
  if (const RewritingArm* arm = arm_of(campaign)) return arm->notes(campaign);
  if (!jobs_.contains(&campaign)) return {};
  return {"no language model was asked: a rewrite needs a GPU to time it"};
}

}  // namespace warpsmith
