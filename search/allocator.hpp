// Which operator of a workload gets the next slice of the budget: the one where most time can still be saved.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace warpsmith {

struct Prospect {
  /// How much its time counts: its calls.
  double weight = 1;
  /// 0 while nothing has worked.
  double best_us = 0;
  double floor_us = 0;
  /// Results since its last improvement.
  std::size_t stale = 0;
  /// What it has had of the budget, in any unit.
  double spent = 0;
  bool finished = false;
};

/// Weight times distance from the floor, discounted as progress dries up.
double promise(const Prospect& prospect);

/// Moves the floors of these prospects, so that each is as far from its own as they are on average. The
/// entries of a range all matter alike, and those where the roofline bends could never come near it.
void level_gaps(std::vector<Prospect>& prospects, const std::vector<std::size_t>& alike);

/// The one that has had least for its promise, so that shares of the budget follow shares of the promise.
std::optional<std::size_t> next_slice(const std::vector<Prospect>& prospects);

}  // namespace warpsmith
