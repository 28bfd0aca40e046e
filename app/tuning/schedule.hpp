// Spends one budget on several campaigns: a first variant for each, then slices to where most time can be
// saved.
#pragma once

#include "app/tuning/campaign.hpp"
#include "search/allocator.hpp"

namespace warpsmith {

struct Proposal {
  std::size_t campaign = 0;
  Variant variant;
};

class Schedule {
 public:
  /// A slice is so many proposals. In a `workload`, times add up; otherwise each entry counts alike, whatever
  /// its size.
  Schedule(std::deque<Campaign>& campaigns, const Budget& budget, bool workload, std::size_t slice);

  /// Nothing once the budget is spent, every campaign has ended, or a signal has come; or while the first
  /// results that the choice depends on are in flight.
  std::optional<Proposal> next();
  /// Call after a campaign has learnt the outcome of one of its proposals.
  void finished(std::size_t campaign);

  [[nodiscard]] std::deque<Campaign>& campaigns() const { return campaigns_; }
  [[nodiscard]] double seconds() const { return seconds_since(start_); }
  [[nodiscard]] double seconds_left() const;
  [[nodiscard]] std::size_t done() const { return done_; }
  [[nodiscard]] double share(std::size_t campaign) const;

 private:
  std::optional<Proposal> from(std::size_t campaign);
  [[nodiscard]] bool spent() const;

  std::deque<Campaign>& campaigns_;
  Budget budget_;
  bool workload_;
  std::size_t slice_;
  std::vector<Prospect> prospects_;
  Clock::time_point start_ = Clock::now();
  double accounted_seconds_ = 0;
  std::size_t introduced_ = 0;
  std::size_t proposed_ = 0;
  std::size_t done_ = 0;
  std::size_t current_ = 0;
  std::size_t left_in_slice_ = 0;
  bool surveyed_ = false;
};

}  // namespace warpsmith
