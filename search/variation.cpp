#include "search/variation.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

std::uint16_t any_other(const Gene& gene, std::uint16_t value, Rng& rng) {
  return static_cast<std::uint16_t>((value + 1 + rng.below(gene.values.size() - 1)) % gene.values.size());
}

std::uint16_t neighbour(const Space& space, std::size_t index, std::uint16_t value, Rng& rng) {
  const Gene& gene = space.genes()[index];
  if (!ordered(gene)) return any_other(gene, value, rng);
  const auto& order = space.ascending(index);
  const std::size_t rank = space.rank(index, value);
  const bool up = rank == 0 || (rank + 1 < order.size() && rng.chance(0.5));
  // Sizes often matter by their factors, and doubling or halving keeps those. Stages matter one by one.
  if (gene.kind != GeneKind::stages && rng.chance(0.5)) {
    const std::int64_t number = gene.values[value].number;
    const auto scaled = std::ranges::find_if(gene.values, [&](const GeneValue& other) {
      const auto [small, large] = up ? std::pair(number, other.number) : std::pair(other.number, number);
      return small > 0 && large % 2 == 0 && large / 2 == small;
    });
    if (scaled != gene.values.end()) return static_cast<std::uint16_t>(scaled - gene.values.begin());
  }
  return order[up ? rank + 1 : rank - 1];
}

}  // namespace

bool ordered(const Gene& gene) { return !gene.symbolic() && gene.kind != GeneKind::layout; }

std::optional<Point> vary(const Space& space, Variation variation, const Point& parent, const Point& mate,
                          Rng& rng) {
  Point child = parent;
  if (variation == Variation::cross) {
    for (std::size_t gene = 0; gene < child.size(); ++gene) {
      if (rng.chance(0.5)) child[gene] = mate[gene];
    }
    return space.repair(std::move(child), rng);
  }
  std::vector<std::size_t> free;
  for (std::size_t gene = 0; gene < child.size(); ++gene) {
    if (space.genes()[gene].values.size() > 1) free.push_back(gene);
  }
  if (free.empty()) return std::nullopt;
  rng.shuffle(free);
  free.resize(std::min<std::size_t>(free.size(), variation == Variation::pair ? 2 : 1));
  for (const auto gene : free) {
    const bool jump = variation == Variation::jump || (variation == Variation::pair && rng.chance(0.5));
    child[gene] =
        jump ? any_other(space.genes()[gene], child[gene], rng) : neighbour(space, gene, child[gene], rng);
  }
  return space.repair(std::move(child), rng, free.front());
}

const Member& select_parent(const Population& population, std::size_t breadth, Rng& rng) {
  const auto& members = population.members();
  const auto working =
      std::ranges::partition_point(members, [](const Member& member) { return member.performance.ok(); });
  breadth = std::min(breadth, static_cast<std::size_t>(working - members.begin()));
  const std::size_t first = rng.below(breadth);
  return members[std::min(first, rng.below(breadth))];
}

bool can_breed(const Population& population, std::size_t founders) {
  return population.tried_count() >= founders && !population.members().empty() &&
         population.members().front().performance.ok();
}

}  // namespace warpsmith
