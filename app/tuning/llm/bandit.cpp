#include "app/tuning/llm/bandit.hpp"

#include <algorithm>

#include "search/arms.hpp"

namespace warpsmith {
namespace {

std::size_t pick_parent(const std::vector<PossibleParent>& parents, const std::vector<PastReply>& past,
                        Rng& rng) {
  // A parent's place in the archive counts for as much as this many replies.
  constexpr int weight = 4;
  Arms arms(parents.size());
  for (const auto& reply : past) {
    const auto parent = std::ranges::find(parents, reply.parent, &PossibleParent::kernel);
    if (parent != parents.end())
      arms.reward(static_cast<std::size_t>(parent - parents.begin()), reply.reward);
  }
  for (int round = 0; round < weight; ++round) {
    for (std::size_t i = 0; i < parents.size(); ++i) arms.reward(i, parents[i].promise);
  }
  return arms.pick(rng);
}

// Far from the floor it takes another structure to gain much. Near it, a new structure has much to lose.
double first_guess(Move move, bool far_from_floor) {
  const bool bold = move == Move::rewrite || move == Move::port;
  return bold == far_from_floor ? 0.8 : 0.2;
}

}  // namespace

std::pair<std::size_t, Move> pick_move(const std::vector<PossibleParent>& parents,
                                       const std::vector<PastReply>& past, Rng& rng) {
  const std::size_t chosen = pick_parent(parents, past, rng);
  const auto& moves = parents[chosen].moves;
  Arms arms(moves.size());
  for (const auto& reply : past) {
    const auto move = std::ranges::find(moves, reply.move);
    if (move != moves.end()) arms.reward(static_cast<std::size_t>(move - moves.begin()), reply.reward);
  }
  for (std::size_t i = 0; i < moves.size(); ++i)
    arms.reward(i, first_guess(moves[i], parents[chosen].far_from_floor));
  return {chosen, moves[arms.pick(rng)]};
}

}  // namespace warpsmith
