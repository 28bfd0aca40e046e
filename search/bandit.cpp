// Each value of each gene is an arm. A proposal draws a worth for every arm from what its members achieved
// (Thompson sampling), and plays the neighbour of the best members whose arms add up to most.
#include <algorithm>

#include "search/breeder.hpp"
#include "search/strategy.hpp"

namespace warpsmith {
namespace {

using Worths = std::vector<std::vector<double>>;

Worths draw_worths(const Population& population, Rng& rng) {
  const auto& genes = population.space().genes();
  const auto& members = population.members();
  constexpr double untried = 0.7;
  constexpr double doubt = 0.3;
  constexpr double optimism = 0.5;
  Worths worths;
  for (std::size_t gene = 0; gene < genes.size(); ++gene) {
    // An arm is worth its best member: the mean would punish it for the poor company that it was tried in.
    auto& worth = worths.emplace_back(genes[gene].values.size(), untried);
    std::vector<double> pulls(worth.size());
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      const auto value = members[rank].point[gene];
      if (pulls[value]++ == 0)
        worth[value] = 1 - static_cast<double>(rank) / static_cast<double>(members.size());
    }
    for (std::size_t value = 0; value < worth.size(); ++value)
      worth[value] += doubt * (optimism + standard_normal(rng)) / std::sqrt(pulls[value] + 1);
  }
  return worths;
}

class Bandit final : public Strategy {
 public:
  std::optional<Point> propose(Population& population, const Advisor& /*advisor*/, Rng& rng) override {
    constexpr std::size_t founders = 16;
    constexpr std::size_t breadth = 5;
    constexpr std::size_t choices = 6;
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
