#include "app/tuning/llm/rewriters.hpp"

#include <thread>

namespace warpsmith {

void Rewriters::engage(const Job& job) {
  if (job.llm && timed_) arms_.try_emplace(&job, session_, *job.llm, corpus_);
}

void Rewriters::enlist(const Job& job, Campaign& campaign) {
  if (!job.llm) return;
  jobs_[&campaign] = &job;

  if (const RewritingArm* arm = arm_of(campaign)) arm->recall(campaign);
}

RewritingArm* Rewriters::arm_of(const Campaign& campaign) {
  const auto job = jobs_.find(&campaign);
  if (job == jobs_.end() || campaign.entry().templates.front().plain) return nullptr;
  const auto arm = arms_.find(job->second);
  return arm == arms_.end() ? nullptr : &arm->second;
}

void Rewriters::consider(Schedule& schedule, std::size_t campaign) {
  for (auto& [job, arm] : arms_) {
    if (arm.collect()) schedule.reopen();
  }
  Campaign& learnt = schedule.campaigns()[campaign];
  if (RewritingArm* arm = arm_of(learnt)) arm->offer(learnt, false);
}

bool Rewriters::await(const Schedule& schedule) {
  for (bool busy = true; busy && !schedule.spent() && !schedule.stopped();) {
    busy = false;
    for (auto& campaign : schedule.campaigns()) {
      RewritingArm* arm = arm_of(campaign);
      if (arm == nullptr) continue;
      if (arm->collect()) return true;
      arm->offer(campaign, true);
      busy = busy || arm->busy();
    }
    if (busy) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

void Rewriters::stop() {
  for (auto& [job, arm] : arms_) arm.stop();
}

std::vector<std::string> Rewriters::notes(const Campaign& campaign) {
  if (const RewritingArm* arm = arm_of(campaign)) return arm->notes(campaign);
  if (!jobs_.contains(&campaign)) return {};
  return {"no language model was asked: a rewrite needs a template, and a GPU to time it"};
}

}  // namespace warpsmith
