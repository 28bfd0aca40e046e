// Breeds untried children from a population's best, with a bandit choosing the kind of variation.
#pragma once

#include <unordered_map>

#include "search/arms.hpp"
#include "search/variation.hpp"

namespace warpsmith {

struct Offspring {
  Point point;
  std::optional<Variation> variation;
};

class Breeder {
 public:
  /// Up to `count` distinct children of the best `breadth` members; of more, when those have few untried
  /// children left.
  std::vector<Offspring> breed(const Population& population, std::size_t breadth, std::size_t count,
                               Rng& rng) const;

  /// Notes that the child is being tried, so that its variation can be credited.
  Point adopt(Offspring child);
  void learn(const Point& point, double reward);

 private:
  Arms arms_{variation_count};
  std::unordered_map<Point, Variation, PointHash> in_flight_;
};

}  // namespace warpsmith
