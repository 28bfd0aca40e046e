#include "app/tuning/llm/arm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/tuning/llm/mailbox.hpp"
#include "app/tuning/llm/manual.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t shortest_interval = 32;
constexpr std::size_t longest_interval = 1024;

}  // namespace

RewritingArm::RewritingArm(const Session& session, const LlmSettings& settings, Corpus& corpus)
    : session_(session),
      corpus_(corpus),
      provider_(settings, [this] { return cancelled_ || session_.stopped(); }),
      width_(static_cast<std::size_t>(settings.parallel)),
      wait_(shortest_interval),
      interval_(shortest_interval) {}

void RewritingArm::enlist(Campaign& campaign) {
  const Target& target = campaign.evaluator().setting().target;
  if (!manuals_.contains(target.arch))
    manuals_[target.arch] = manual_for(session_.installation, target, provider_.settings().manual);
  evolutions_.try_emplace(&campaign, campaign, corpus_);
}

bool RewritingArm::offer(const Campaign& campaign, bool idle) {
  constexpr double seconds_between_looks = 0.5;
  if (wait_ > 0) --wait_;
  if (paused_until_ && Clock::now() >= *paused_until_) paused_until_.reset();
  Evolution& evolution = evolutions_.at(&campaign);
  const bool due = !ended_ && !paused_until_ && (wait_ == 0 || idle) && flights_.size() < width_;
  // A reply that lies in the folder needs no turn, and must not wait behind prompts that have none yet.
  const bool may_take = provider_.settings().protocol == Protocol::folder && flights_.size() < 2 * width_;
  if ((!due && !may_take) || evolution.room() <= flights_.size()) return false;

  Clock::time_point& next_look = next_look_[{&campaign, idle}];
  const bool last_chance = idle && flights_.empty();
  if (!last_chance && Clock::now() < next_look) return false;
  auto brief = request_for(evolution, due, idle);
  if (!brief) {
    next_look = after(seconds_between_looks);
    return false;
  }
  launch(evolution, std::move(*brief));
  return true;
}

// Prompts that are out already come first, and count among the campaign's requests.
std::optional<Brief> RewritingArm::request_for(Evolution& evolution, bool due, bool idle) {
  const LlmSettings& settings = provider_.settings();
  std::set<std::string> busy;
  for (const auto& flight : flights_) {
    if (evolution.owns(flight.topic)) busy.insert(flight.topic);
  }
  std::optional<std::string> unanswered;
  if (settings.protocol == Protocol::folder) {
    for (const auto& topic : Mailbox::open_topics(settings.folder)) {
      if (!evolution.owns(topic) || !busy.insert(topic).second || unreadable_.contains(topic)) continue;
      if (Mailbox(settings.folder, topic).is_answered()) return evolution.resume(topic);
      if (!overdue_.contains(topic)) unanswered = topic;
    }
  }
  if (!due) return std::nullopt;
  if (unanswered) return evolution.resume(*unanswered);
  return std::ssize(busy) < settings.parallel ? evolution.next(settings.moves, busy, idle) : std::nullopt;
}

void RewritingArm::launch(Evolution& evolution, Brief brief) {
  brief.manual = manuals_.at(brief.setting.target.arch);
  Flight flight{&evolution, brief.topic, brief.parent.genes};
  flight.answer = std::async(std::launch::async, [this, &evolution, brief = std::move(brief)]() mutable {
    Evaluator& evaluator = evolution.evaluator();
    if (Specimen& parent = brief.parent; parent.outcome.time_us > 0) {
      const auto counters = evaluator.count({&parent.kernel, parent.genes}, Depth::deep);
      if (!counters.empty()) parent.outcome.counters = counters;
    }
    return request_rewrite(
        provider_, session_.library(), brief, evolution.originals(),
        [&](const Template& kernel, const Genes& values) { return evaluator.verify({&kernel, values}); });
  });
  flights_.push_back(std::move(flight));
}

bool RewritingArm::collect() {
  bool joined = false;
  for (auto next = flights_.begin(); next != flights_.end();) {
    if (next->answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      ++next;
      continue;
    }
    Flight flight = std::move(*next);
    next = flights_.erase(next);
    Rewrite rewrite;
    try {
      rewrite = flight.answer.get();
    } catch (const std::runtime_error& error) {
      rewrite.outage = error.what();
    }
    pace(flight.topic, rewrite);
    joined = joined || rewrite.accepted.has_value();
    flight.evolution->learn(std::move(rewrite), flight.parent_genes);
    next_look_.clear();
  }
  return joined;
}

void RewritingArm::pace(const std::string& topic, const Rewrite& rewrite) {
  constexpr double longest_pause = 900;
  const LlmSettings& settings = provider_.settings();
  const bool folder = settings.protocol == Protocol::folder;
  if (!rewrite.exchanges.empty())
    wait_ = interval_ = rewrite.accepted ? shortest_interval : std::min(longest_interval, 2 * interval_);
  if (folder && rewrite.outage_may_pass) {
    overdue_.insert(topic);
    return;
  }
  if (!rewrite.outage.empty() && !rewrite.outage_may_pass && rewrite.exchanges.empty() && folder &&
      Mailbox(settings.folder, topic).is_open())
    unreadable_.insert(topic);
  if (cancelled_ || ended_) return;

  outage_ = rewrite.outage;
  if (outage_.empty()) {
    pauses_ = 0;
    width_ = std::min(width_ + 1, static_cast<std::size_t>(settings.parallel));
  } else if (!rewrite.outage_may_pass) {
    ended_ = true;
  } else if (!paused_until_) {
    // Requests that fail together are one overload.
    paused_until_ = after(std::min(std::ldexp(settings.pause_seconds, pauses_++), longest_pause));
    width_ = (width_ + 1) / 2;
  }
}

bool RewritingArm::worth_awaiting(double seconds) const {
  constexpr int most_idle_pauses = 3;
  return !flights_.empty() || (!ended_ && paused_until_ && pauses_ <= most_idle_pauses &&
                               -seconds_since(*paused_until_) < seconds);
}

void RewritingArm::stop() {
  cancelled_ = true;
  for (const auto& flight : flights_) flight.answer.wait();
  collect();
}

std::vector<std::string> RewritingArm::notes(const Campaign& campaign) const {
  const Evolution& evolution = evolutions_.at(&campaign);
  const LlmSettings& settings = provider_.settings();
  auto lines = evolution.lessons();
  if (!outage_.empty())
    lines.push_back(fmt::format("{} was asked no further: {}", provider_.name(), outage_));
  if (settings.protocol != Protocol::folder) return lines;
  for (const auto& topic : Mailbox::open_topics(settings.folder)) {
    if (evolution.owns(topic))
      lines.push_back(fmt::format("once there is a {}, a later run will take it up",
                                  Mailbox(settings.folder, topic).file(".reply").string()));
  }
  return lines;
}

}  // namespace warpsmith
