// Each value of each gene is an arm. A proposal draws a worth for every arm from what its members achieved
// (Thompson sampling), and plays the neighbour of the best members whose arms add up to most.
#include <algorithm>

#include "search/breeder.hpp"
#include "search/knob.hpp"
#include "search/strategy.hpp"

namespace warpsmith {
namespace {

using Worths = std::vector<std::vector<double>>;

Worths draw_worths(const Population& population, Rng& rng) {
  const auto& genes = population.space().genes();
  const auto& members = population.members();
  Worths worths;
  for (std::size_t gene = 0; gene < genes.size(); ++gene) {
    // An arm is worth its best member: the mean would punish it for the poor company that it was tried in.
    auto& worth = worths.emplace_back(genes[gene].values.size(), knob("BP", 0.7));
    std::vector<double> pulls(worth.size());
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      const auto value = members[rank].point[gene];
      if (pulls[value]++ == 0)
        worth[value] = 1 - static_cast<double>(rank) / static_cast<double>(members.size());
    }
    for (std::size_t value = 0; value < worth.size(); ++value)
      worth[value] +=
          knob("BS", 0.3) * (knob("BU", 0.5) + standard_normal(rng)) / std::sqrt(pulls[value] + 1);
  }
  return worths;
}

class Bandit final : public Strategy {
 public:
  std::optional<Point> propose(Population& population, const Advisor& /*advisor*/, Rng& rng) override {
    const auto founders = static_cast<std::size_t>(knob("BF", 16));
    const auto breadth = static_cast<std::size_t>(knob("BB", 5));
    const auto choices = static_cast<std::size_t>(knob("BC", 6));
    if (!can_breed(population, founders)) return std::nullopt;
    auto children = breeder_.breed(population, breadth, choices, rng);
    if (children.empty()) return std::nullopt;
    const Worths worths = draw_worths(population, rng);
    return breeder_.adopt(std::ranges::max(children, {}, [&](const Offspring& child) {
      double total = 0;
      for (std::size_t gene = 0; gene < worths.size(); ++gene) total += worths[gene][child.point[gene]];
      return total;
    }));
  }

  void learn(const Point& point, double reward) override { breeder_.learn(point, reward); }

 private:
  Breeder breeder_;
};

}  // namespace

std::unique_ptr<Strategy> make_bandit(const Space& /*space*/) { return std::make_unique<Bandit>(); }

}  // namespace warpsmith
