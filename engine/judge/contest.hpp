// Fresh timing of finalists and baselines, in rounds whose order is shuffled, so that heat and drift hit all
// alike.
#pragma once

#include "engine/judge/baselines.hpp"

namespace warpsmith {

/// A judge, and the library routines that have been picked for its problem.
struct Arena {
  Arena(Harness& harness, const Problem& problem) : judge(harness, problem) {}

  Judge judge;
  std::optional<std::vector<Sampler>> libraries;
};

Standings hold_contest(Arena& arena, Torch& torch, const Contest& contest);

}  // namespace warpsmith
