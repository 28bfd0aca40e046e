// New points from old ones. What a mutation does depends on the gene's kind, and every child is repaired.
#pragma once

#include "search/population.hpp"

namespace warpsmith {

enum class Variation : std::uint8_t {
  /// One gene takes a neighbouring value: the next size, double or half, or another layout.
  step,
  /// One gene takes any other value.
  jump,
  /// Two genes change together, as a tile's sides do when its area should stay.
  pair,
  /// Each gene comes from one of two parents.
  cross,
};
inline constexpr std::size_t variation_count = 4;

/// Whether neighbouring values of the gene should behave alike.
bool ordered(const Gene& gene);

/// A valid child of `parent` (and `mate`, for a crossing), if one is found. It may have been tried.
std::optional<Point> vary(const Space& space, Variation variation, const Point& parent, const Point& mate,
                          Rng& rng);

/// A member that did not fail, from the best `breadth` and more likely the better it is. The best must not
/// have failed.
const Member& select_parent(const Population& population, std::size_t breadth, Rng& rng);

/// Whether enough is known to breed from: `founders` points tried, and one of them a success.
bool can_breed(const Population& population, std::size_t founders);

}  // namespace warpsmith
