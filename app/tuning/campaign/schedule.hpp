// Spends one budget on several campaigns: a first variant for each, then slices to where most time can be
// saved.
#pragma once

#include <stop_token>
#include "app/tuning/campaign/campaign.hpp"
#include "search/allocator.hpp"

namespace warpsmith {

struct Proposal {
  std::size_t campaign = 0;
  Variant variant;
};

class Schedule {
 public:
  /// A slice is so many proposals. Campaigns with the same number in `groups` are a workload, whose times add
  /// up. Each group counts alike, whatever its size. `ranges` lists the campaigns of each range.
  Schedule(std::deque<Campaign>& campaigns, std::vector<std::size_t> groups,
           std::vector<std::vector<std::size_t>> ranges, const Budget& budget, std::size_t slice,
           std::stop_token stop);

  /// Nothing once the budget is spent, every campaign has ended, or the run is stopped; or while the first
  /// results that the choice depends on are in flight.
  std::optional<Proposal> next();
  /// Call after a campaign has learnt the outcome of one of its proposals, or given it up.
  void finished(std::size_t campaign);
  /// Call when a campaign that had ended may have more to try.
  void reopen();
  [[nodiscard]] bool spent() const;
  [[nodiscard]] bool stopped() const { return stop_.stop_requested(); }

  [[nodiscard]] std::deque<Campaign>& campaigns() const { return campaigns_; }
  [[nodiscard]] double seconds() const { return seconds_since(start_); }
  [[nodiscard]] double seconds_left() const;
  [[nodiscard]] std::size_t done() const { return done_; }
  [[nodiscard]] double share(std::size_t campaign) const;

 private:
  std::optional<Proposal> from(std::size_t campaign);
  void reconsider();

  std::deque<Campaign>& campaigns_;
  std::vector<std::size_t> groups_;
  std::vector<std::vector<std::size_t>> ranges_;
  Budget budget_;
  std::size_t slice_;
  std::stop_token stop_;
  std::vector<Prospect> prospects_;
  Clock::time_point start_ = Clock::now();
  double accounted_seconds_ = 0;
  std::size_t introduced_ = 0;
  std::size_t warmed_ = 0;
  std::size_t proposed_ = 0;
  /// Of those proposed. They are no new variants, so a count of variants is not spent on them.
  std::size_t retakes_ = 0;
  std::size_t done_ = 0;
  std::size_t current_ = 0;
  std::size_t left_in_slice_ = 0;
  bool surveyed_ = false;
};

/// The best so far of one campaign, the rate, and the time left.
std::string progress_line(const Schedule& schedule, std::size_t campaign);

}  // namespace warpsmith
