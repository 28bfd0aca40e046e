// The search's arm that asks a language model: when a request starts, and how many are under way. Each runs
// and is judged on a thread of its own, so the pipeline never waits for one.
#pragma once

#include <future>
#include <list>

#include "app/tuning/llm/evolution.hpp"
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
  void enlist(Campaign& campaign);
  /// Starts a request if there is room for one, and one is due or the search has nothing else to do. Returns
  /// whether it did.
  bool offer(const Campaign& campaign, bool idle);
  /// Stores what has come back. Returns whether a template has joined its campaign.
  bool collect();
  /// Whether a request is under way, or a pause is worth waiting out and ends within these seconds.
  [[nodiscard]] bool worth_awaiting(double seconds) const;
  /// Gives up on the requests that are under way.
  void stop();

  /// What the arm did for a campaign, for its result.
  [[nodiscard]] std::vector<std::string> notes(const Campaign& campaign) const;

 private:
  struct Flight {
    Evolution* evolution = nullptr;
    std::string topic;
    Genes parent_genes;
    std::future<Rewrite> answer;
  };

  std::optional<Brief> request_for(Evolution& evolution, bool due, bool idle);
  void launch(Evolution& evolution, Brief brief);
  void pace(const std::string& topic, const Rewrite& rewrite);

  const Session& session_;
  Corpus& corpus_;
  std::atomic<bool> cancelled_ = false;
  Provider provider_;
  std::map<const Campaign*, Evolution> evolutions_;
  /// By architecture.
  std::map<int, std::string> manuals_;
  /// For each campaign, and whether it is idle: having found nothing to ask, it does not look again before.
  std::map<std::pair<const Campaign*, bool>, Clock::time_point> next_look_;

  std::string outage_;
  /// The outage cannot pass, so no new prompt goes out.
  bool ended_ = false;
  std::optional<Clock::time_point> paused_until_;
  /// In a row.
  int pauses_ = 0;
  /// Topics in the folder that this run has waited for in vain, and those whose replies it cannot read.
  std::set<std::string> overdue_;
  std::set<std::string> unreadable_;
  /// How many requests may be under way: fewer after an overload.
  std::size_t width_;
  /// Results until the next request, and how many that will be after it: more while rewrites fail.
  std::size_t wait_;
  std::size_t interval_;
  /// Last, so that their threads end before what they use.
  std::list<Flight> flights_;
};

}  // namespace warpsmith
