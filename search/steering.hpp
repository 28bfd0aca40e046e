// Steered mutation: what the counters found in a parent says which gene to change, and which way.
#pragma once

#include "search/population.hpp"

namespace warpsmith {

/// An untried child of one of the best members that have cures, if one is found.
std::optional<Point> steered_child(const Population& population, Rng& rng);

}  // namespace warpsmith
