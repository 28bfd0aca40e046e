// Picks the parent and the move of the next request, from what earlier replies gave.
#pragma once

#include <vector>

#include "base/random.hpp"
#include "corpus/move.hpp"

namespace warpsmith {

/// One reply. A repair is another, since it costs as much.
struct PastReply {
  /// A template's position.
  std::size_t parent = 0;
  Move move = Move::rewrite;
  /// From 0 to 1.
  double reward = 0;
};

struct PossibleParent {
  std::size_t kernel = 0;
  /// As in the archive.
  double promise = 0;
  bool far_from_floor = false;
  /// At least one.
  std::vector<Move> moves;
};

/// A position in `parents`, which must not be empty, and one of that parent's moves. `past` is oldest first.
std::pair<std::size_t, Move> pick_move(const std::vector<PossibleParent>& parents,
                                       const std::vector<PastReply>& past, Rng& rng);

}  // namespace warpsmith
