// Times that were taken while a device was shared or throttled. Each is taken once more when it is calm
// again.
#pragma once

#include "app/tuning/campaign/schedule.hpp"

namespace warpsmith {

class Retakes {
 public:
  /// Call after each outcome is learnt.
  void consider(Schedule& schedule, const Proposal& done);

 private:
  /// Calm times since the control last ran, with when each was learnt.
  std::deque<std::pair<Clock::time_point, Proposal>> recent_;
  std::vector<Proposal> doubted_;
  std::set<std::pair<std::size_t, Variant>> retaken_;
};

}  // namespace warpsmith
