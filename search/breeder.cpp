#include "search/breeder.hpp"

namespace warpsmith {

std::vector<Offspring> Breeder::breed(const Population& population, std::size_t breadth, std::size_t count,
                                      Rng& rng) const {
  constexpr std::size_t patience = 16;
  std::vector<Offspring> children;
  PointSet seen;
  for (std::size_t attempt = 0, misses = 0; children.size() < count && attempt < 3 * count + 8 * patience;
       ++attempt) {
    const auto variation =
        static_cast<Variation>(rng.chance(0.5) ? arms_.pick(rng) : rng.below(variation_count));
    const Point& parent = select_parent(population, breadth, rng).point;
    const Point& mate = select_parent(population, 2 * breadth, rng).point;
    auto child = vary(population.space(), variation, parent, mate, rng);
    if (child && !population.tried(*child) && seen.insert(*child).second) {
      children.push_back({std::move(*child), variation});
      misses = 0;
    } else if (++misses % patience == 0) {
      breadth = std::min(2 * breadth, Population::capacity);
    }
  }
  return children;
}

Point Breeder::adopt(Offspring child) {
  if (child.variation) in_flight_[child.point] = *child.variation;
  return std::move(child.point);
}

void Breeder::learn(const Point& point, double reward) {
  if (const auto entry = in_flight_.extract(point))
    arms_.reward(static_cast<std::size_t>(entry.mapped()), reward);
}

}  // namespace warpsmith
