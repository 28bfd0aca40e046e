#include "app/tuning/campaign/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/format.hpp"

namespace warpsmith {
namespace {

// What a variant is taken to cost while it is in flight. Otherwise one campaign would get the whole window
// before any of its time was known.
constexpr double advance_seconds = 0.03;

}  // namespace

Schedule::Schedule(std::deque<Campaign>& campaigns, std::vector<std::size_t> groups,
                   std::vector<std::vector<std::size_t>> ranges, const Budget& budget, std::size_t slice,
                   std::stop_token stop)
    : campaigns_(campaigns),
      groups_(std::move(groups)),
      ranges_(std::move(ranges)),
      budget_(budget),
      slice_(slice),
      stop_(std::move(stop)),
      prospects_(campaigns.size()) {
  constexpr double slices_each = 8;
  if (budget.counts_variants) {
    slice_ = static_cast<std::size_t>(
        std::clamp(budget.amount / slices_each / static_cast<double>(campaigns.size()), 1.0,
                   static_cast<double>(slice)));
  }
}

bool Schedule::spent() const {
  return (budget_.counts_variants ? static_cast<double>(proposed_ - retakes_) : seconds()) >= budget_.amount;
}

std::optional<Proposal> Schedule::from(std::size_t campaign) {
  auto variant = campaigns_[campaign].propose();
  prospects_[campaign].finished = !variant;
  if (!variant) return std::nullopt;
  ++proposed_;
  if (campaigns_[campaign].ledger().outcomes().contains(*variant)) ++retakes_;
  prospects_[campaign].spent += budget_.counts_variants ? 1 : advance_seconds;
  return Proposal{campaign, std::move(*variant)};
}

void Schedule::reconsider() {
  std::vector<double> group_us(campaigns_.size());
  for (std::size_t i = 0; i < campaigns_.size(); ++i) {
    Prospect& prospect = prospects_[i];
    prospect.best_us = campaigns_[i].best_us();
    prospect.floor_us =
        campaigns_[i].evaluator().setting().floor_at(campaigns_[i].search().frontier().max_error());
    prospect.stale = campaigns_[i].search().stale();
    group_us[groups_[i]] +=
        campaigns_[i].entry().calls * std::max({prospect.best_us, prospect.floor_us, 1.0});
  }
  for (std::size_t i = 0; i < campaigns_.size(); ++i)
    prospects_[i].weight = campaigns_[i].entry().calls / group_us[groups_[i]];
  for (const auto& range : ranges_) level_gaps(prospects_, range);
}

void Schedule::reopen() {
  for (auto& prospect : prospects_) prospect.finished = false;
}

std::optional<Proposal> Schedule::next() {
  if (stopped()) return std::nullopt;
  // Every entry gets one variant, however small the budget: without it there would be no result and no
  // baseline.
  while (introduced_ < campaigns_.size()) {
    const std::size_t campaign = introduced_++;
    if (!campaigns_[campaign].ledger().outcomes().empty()) continue;
    if (auto proposal = from(campaign)) return proposal;
  }
  // So does a language model's template, which has been paid for.
  for (std::size_t campaign = 0; spent() && campaign < campaigns_.size(); ++campaign) {
    if (!campaigns_[campaign].put_newcomer_first()) continue;
    if (auto proposal = from(campaign)) return proposal;
  }
  surveyed_ = surveyed_ || campaigns_.size() == 1 || done_ == proposed_;
  // A shipped winner is often twice as fast as the default, so no entry's search comes before another's rows.
  for (std::size_t turn = 0; turn < campaigns_.size() && !spent(); ++turn) {
    const std::size_t campaign = warmed_++ % campaigns_.size();
    if (!campaigns_[campaign].awaits_shipped()) continue;
    if (auto proposal = from(campaign)) return proposal;
  }
  while (surveyed_ && !spent()) {
    if (left_in_slice_ == 0 || prospects_[current_].finished) {
      reconsider();
      const auto chosen = next_slice(prospects_);
      if (!chosen) break;
      current_ = *chosen;
      left_in_slice_ = slice_;
    }
    --left_in_slice_;
    if (auto proposal = from(current_)) return proposal;
  }
  return std::nullopt;
}

void Schedule::finished(std::size_t campaign) {
  ++done_;
  const double now = seconds();
  if (!budget_.counts_variants)
    prospects_[campaign].spent += now - std::exchange(accounted_seconds_, now) - advance_seconds;
}

double Schedule::seconds_left() const {
  if (!budget_.counts_variants) return std::max(0.0, budget_.amount - seconds());
  return std::max(0.0, budget_.amount - static_cast<double>(done_)) * seconds() /
         static_cast<double>(std::max<std::size_t>(done_, 1));
}

std::string progress_line(const Schedule& schedule, std::size_t campaign) {
  const Campaign& shown = schedule.campaigns()[campaign];
  return fmt::format("{}: best {}{} | {} tried, {:.1f}/s | {} left", shown.entry().name,
                     shown.best_us() > 0 ? format_time(shown.best_us()) : "none yet",
                     shown.evaluator().setting().measured() ? "" : " (replayed)", schedule.done(),
                     static_cast<double>(schedule.done()) / schedule.seconds(),
                     format_duration(schedule.seconds_left()));
}

double Schedule::share(std::size_t campaign) const {
  double total = 0;
  for (const auto& prospect : prospects_) total += prospect.spent;
  return total > 0 ? prospects_[campaign].spent / total : 0;
}

}  // namespace warpsmith
