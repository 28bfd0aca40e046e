#include "search/allocator.hpp"

#include <algorithm>

namespace warpsmith {

double promise(const Prospect& prospect) {
  // No kernel reaches its floor, and the floor may be loose, so a little is always thought to be left.
  constexpr double least_gap = 0.02;
  constexpr double half_life = 300;
  const double best = prospect.best_us > 0 ? prospect.best_us : 4 * std::max(prospect.floor_us, 1.0);
  const double gap = std::max(best - prospect.floor_us, least_gap * best);
  return prospect.weight * gap * half_life / (half_life + static_cast<double>(prospect.stale));
}

void level_gaps(std::vector<Prospect>& prospects, const std::vector<std::size_t>& alike) {
  double efficiencies = 0;
  double working = 0;
  for (const std::size_t i : alike) {
    if (prospects[i].best_us == 0) continue;
    efficiencies += prospects[i].floor_us / prospects[i].best_us;
    ++working;
  }
  for (const std::size_t i : alike) {
    if (prospects[i].best_us > 0) prospects[i].floor_us = prospects[i].best_us * efficiencies / working;
  }
}

std::optional<std::size_t> next_slice(const std::vector<Prospect>& prospects) {
  // Before anything is spent, the larger promise goes first.
  const auto served = [&](std::size_t i) { return (prospects[i].spent + 1e-6) / promise(prospects[i]); };
  std::optional<std::size_t> next;
  for (std::size_t i = 0; i < prospects.size(); ++i) {
    if (!prospects[i].finished && (!next || served(i) < served(*next))) next = i;
  }
  return next;
}

}  // namespace warpsmith
