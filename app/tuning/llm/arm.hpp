// The search's arm that asks a language model. Requests and their judging run on a thread of their own, so
// the pipeline never waits for one.
#pragma once

#include <future>

#include "app/tuning/campaign/campaign.hpp"
#include "app/tuning/llm/rewrite.hpp"
#include "app/tuning/session.hpp"

namespace warpsmith {

/// For one thread at a time: the one on which campaigns learn.
class RewritingArm {
 public:
  RewritingArm(const Session& session, const LlmSettings& settings, Corpus& corpus);
  ~RewritingArm() { cancelled_ = true; }
  RewritingArm(const RewritingArm&) = delete;
  RewritingArm& operator=(const RewritingArm&) = delete;

  /// Gives a campaign the rewrites that earlier runs accepted in its setting.
  void recall(Campaign& campaign) const;
  /// Starts a request if none is under way, and one is due or the search has nothing else to do.
  void offer(Campaign& campaign, bool idle);
  /// Stores what has come back. Returns whether a template has joined its campaign.
  bool collect();
  [[nodiscard]] bool busy() const { return pending_.valid(); }
  /// Gives up on a request that is under way.
  void stop();

  /// What the arm did for a campaign, for its result.
  [[nodiscard]] std::vector<std::string> notes(const Campaign& campaign) const;

 private:
  [[nodiscard]] std::vector<std::string> history(const Campaign& campaign) const;

  const Session& session_;
  Corpus& corpus_;
  std::atomic<bool> cancelled_ = false;
  Provider provider_;
  std::string outage_;
  /// No request starts before this, which after an outage that cannot pass is never.
  Clock::time_point resume_;
  double pause_seconds_ = 0;
  Campaign* asking_ = nullptr;
  std::size_t requests_ = 0;
  /// Results until the next request, and how many that will be after it: more while rewrites fail.
  std::size_t wait_ = 0;
  std::size_t interval_;
  /// Last, so that its thread ends before what it uses.
  std::future<Rewrite> pending_;
};

}  // namespace warpsmith
