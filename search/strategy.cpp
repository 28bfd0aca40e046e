#include "search/strategy.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace warpsmith {
namespace {

struct Random final : Strategy {
  std::optional<Point> propose(Population& /*population*/, const Advisor& /*advisor*/,
                               Rng& /*rng*/) override {
    return std::nullopt;
  }
};

struct Exhaustive final : Strategy {
  std::optional<Point> propose(Population& population, const Advisor& /*advisor*/, Rng& /*rng*/) override {
    return population.next_untried();
  }
};

template <class Kind>
std::unique_ptr<Strategy> make(const Space& /*space*/) {
  return std::make_unique<Kind>();
}

}  // namespace

const std::vector<StrategyKind>& strategies() {
  static const std::vector<StrategyKind> kinds{
      {"auto", make_auto, true, true},
      {"genetic", make_genetic, true, false},
      {"bandit", make_bandit, true, false},
      {"random", make<Random>, false, false},
      {"exhaustive", make<Exhaustive>, false, false},
  };
  return kinds;
}

const StrategyKind& strategy_named(const Word& name) {
  const auto names = names_of(strategies());
  const auto index = find_name(names, name.text);
  if (!index)
    fail(name.where, fmt::format("unknown strategy '{}'{}", name.text, suggestion(name.text, names)));
  return strategies()[*index];
}

}  // namespace warpsmith
