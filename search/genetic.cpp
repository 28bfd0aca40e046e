// A steady-state genetic algorithm. Members are ranked by regret against the front, which gives each level of
// error its own niche.
#include "search/breeder.hpp"
#include "search/strategy.hpp"

namespace warpsmith {
namespace {

class Genetic final : public Strategy {
 public:
  std::optional<Point> propose(Population& population, const Advisor& /*advisor*/, Rng& rng) override {
    constexpr std::size_t founders = 16;
    constexpr std::size_t breadth = 6;
    constexpr double immigrants = 0.05;
    if (!can_breed(population, founders) || rng.chance(immigrants)) return std::nullopt;
    auto children = breeder_.breed(population, breadth, 1, rng);
    if (children.empty()) return std::nullopt;
    return breeder_.adopt(std::move(children.front()));
  }

  void learn(const Point& point, double reward) override { breeder_.learn(point, reward); }

 private:
  Breeder breeder_;
};

}  // namespace

std::unique_ptr<Strategy> make_genetic(const Space& /*space*/) { return std::make_unique<Genetic>(); }

}  // namespace warpsmith
