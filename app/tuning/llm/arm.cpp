#include "app/tuning/llm/arm.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/tuning/campaign/verdict.hpp"
#include "base/format.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t shortest_interval = 32;

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace

RewritingArm::RewritingArm(const Session& session, const LlmSettings& settings, Corpus& corpus)
    : session_(session),
      corpus_(corpus),
      provider_(settings, [this] { return cancelled_ || session_.stopped(); }),
      wait_(shortest_interval),
      interval_(shortest_interval) {}

void RewritingArm::recall(Campaign& campaign) const {
  for (const auto& rewrite : Journal(corpus_).rewrites(campaign.evaluator().setting().key())) {
    if (!rewrite.child.empty())
      campaign.adopt(corpus_.stored_template(rewrite.child).parse(campaign.entry().op));
  }
}

std::vector<std::string> RewritingArm::history(const Campaign& campaign) const {
  constexpr std::size_t most = 10;
  std::vector<std::string> lines;
  for (const auto& rewrite : Journal(corpus_).rewrites(campaign.evaluator().setting().key())) {
    const auto& templates = campaign.ledger().templates();
    const auto child = std::ranges::find(templates, rewrite.child, &Template::hash);
    if (child == templates.end()) {
      lines.push_back("a rewrite was rejected: " + first_line(rewrite.rejection));
      continue;
    }
    double best_us = Performance{}.time;
    for (const auto& [variant, outcome] : campaign.ledger().outcomes()) {
      if (&templates[variant.space] == &*child) best_us = std::min(best_us, performance_of(outcome).time);
    }
    lines.push_back(fmt::format("the rewrite {} was accepted, and {}", child->name,
                                best_us < Performance{}.time
                                    ? "its best variant takes " + format_time(best_us)
                                    : "has not been timed"));
  }
  if (lines.size() > most) lines.erase(lines.begin(), lines.end() - most);
  return lines;
}

void RewritingArm::offer(Campaign& campaign, bool idle) {
  if (wait_ > 0) --wait_;
  const std::size_t adopted = campaign.ledger().templates().size() - campaign.entry().templates.size();
  if (busy() || Clock::now() < resume_ || (wait_ > 0 && !idle) || adopted >= Ledger::max_adopted) return;
  std::vector<const std::pair<const Variant, Outcome>*> known;
  std::vector<Performance> points;
  for (const auto& each : campaign.ledger().outcomes()) {
    known.push_back(&each);
    points.push_back(performance_of(each.second));
  }
  const auto front = pareto_front(points, campaign.search().frontier().max_error());
  if (front.empty()) return;
  std::size_t chosen = front[requests_++ % front.size()];
  // A template that an earlier run asked about comes first, so that its reply is taken up.
  const auto& templates = campaign.ledger().templates();
  for (std::size_t space = 0; space < templates.size(); ++space) {
    if (!provider_.expects_reply(topic_of(campaign.evaluator().setting(), templates[space]))) continue;
    for (std::size_t i = 0; i < known.size(); ++i) {
      const bool better = known[chosen]->first.space != space || points[i].time < points[chosen].time;
      if (known[i]->first.space == space && better) chosen = i;
    }
  }
  const auto& [variant, outcome] = *known[chosen];
  const auto [parent, genes] = campaign.ledger().finalist(variant);
  Brief brief{campaign.entry().op, campaign.evaluator().setting(),       *parent, genes, outcome,
              history(campaign),   fmt::format("rewrite{}", adopted + 1)};
  asking_ = &campaign;
  pending_ = std::async(
      std::launch::async, [this, &evaluator = campaign.evaluator(), brief = std::move(brief)]() mutable {
        const auto counters = evaluator.count({&brief.parent, brief.genes}, Depth::deep);
        if (!counters.empty()) brief.outcome.counters = counters;
        return request_rewrite(
            provider_, session_.library(), brief,
            [&](const Template& kernel, const Genes& values) { return evaluator.verify({&kernel, values}); });
      });
}

bool RewritingArm::collect() {
  constexpr std::size_t longest_interval = 1024;
  if (!busy() || pending_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  Rewrite rewrite;
  try {
    rewrite = pending_.get();
  } catch (const std::runtime_error& error) {
    rewrite.outage = error.what();
  }
  // A prompt in a folder outlasts the run, which is worth a note.
  if (!cancelled_ || provider_.settings().protocol == Protocol::folder) outage_ = rewrite.outage;
  pause_seconds_ = outage_.empty() ? 0 : std::clamp(2 * pause_seconds_, 30.0, 900.0);
  resume_ = outage_.empty() || rewrite.outage_may_pass ? after(pause_seconds_) : Clock::time_point::max();
  wait_ = interval_ = rewrite.accepted ? shortest_interval : std::min(longest_interval, 2 * interval_);
  if (rewrite.accepted) asking_->adopt(*rewrite.accepted);
  for (const auto& exchange : rewrite.exchanges) Journal(corpus_).store(exchange);
  return rewrite.accepted.has_value();
}

void RewritingArm::stop() {
  cancelled_ = true;
  if (busy()) pending_.wait();
  collect();
}

std::vector<std::string> RewritingArm::notes(const Campaign& campaign) const {
  auto lines = history(campaign);
  if (!outage_.empty())
    lines.push_back(fmt::format("{} was asked no further: {}", provider_.name(), outage_));
  return lines;
}

}  // namespace warpsmith
