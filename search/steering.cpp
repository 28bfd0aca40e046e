#include "search/steering.hpp"

#include <algorithm>
#include <cmath>

#include "search/variation.hpp"

namespace warpsmith {
namespace {

struct Nudge {
  std::size_t gene;
  std::uint16_t value;
  double weight;
};

std::vector<Nudge> nudges_for(const Space& space, const Member& parent) {
  std::vector<Nudge> nudges;
  for (const auto& cure : parent.cures) {
    for (std::size_t index = 0; index < space.genes().size(); ++index) {
      const Gene& gene = space.genes()[index];
      if (gene.kind != cure.kind) continue;
      const auto own = static_cast<int>(space.rank(index, parent.point[index]));
      for (const auto value : space.ascending(index)) {
        const int step = static_cast<int>(space.rank(index, value)) - own;
        if (step != 0 && (cure.direction == 0 || !ordered(gene) || step == cure.direction))
          nudges.push_back({index, value, cure.weight});
      }
    }
  }
  return nudges;
}

}  // namespace

std::optional<Point> steered_child(const Population& population, Rng& rng) {
  constexpr std::size_t parents = 2;
  const auto& members = population.members();
  for (std::size_t i = 0; i < std::min(parents, members.size()); ++i) {
    auto nudges = nudges_for(population.space(), members[i]);
    // Sorting by a random key to the power of 1 / weight draws by weight, without replacement.
    for (auto& nudge : nudges) nudge.weight = std::pow(rng.uniform(), 1 / nudge.weight);
    std::ranges::sort(nudges, std::greater{}, &Nudge::weight);
    for (const auto& nudge : nudges) {
      Point child = members[i].point;
      child[nudge.gene] = nudge.value;
      // Conflicts are counted for all arrays together, so all of them take the new layout.
      const auto& genes = population.space().genes();
      for (std::size_t other = 0; other < genes.size() && genes[nudge.gene].kind == GeneKind::layout;
           ++other) {
        if (genes[other].kind == GeneKind::layout && genes[other].values == genes[nudge.gene].values)
          child[other] = nudge.value;
      }
      auto repaired = population.space().repair(std::move(child), rng, nudge.gene);
      if (repaired && !population.tried(*repaired)) return repaired;
    }
  }
  return std::nullopt;
}

}  // namespace warpsmith
