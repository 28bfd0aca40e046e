// How the next point of one space is chosen. A new strategy is one file, and one line in strategy.cpp.
#pragma once

#include "search/priors.hpp"

namespace warpsmith {

class Strategy {
 public:
  virtual ~Strategy() = default;

  /// A valid point that has not been tried, or nothing to leave the choice to chance. Earlier proposals may
  /// still be in flight.
  virtual std::optional<Point> propose(Population& population, const Advisor& advisor, Rng& rng) = 0;
  /// `reward` is from 0, for a poor result, to 1 for a new best.
  virtual void learn(const Point& /*point*/, double /*reward*/) {}
};

struct StrategyKind {
  std::string name;
  std::unique_ptr<Strategy> (*make)(const Space& space);
  /// Whether it looks at results and priors, and so spends more on the templates that do better.
  bool adaptive;
  /// Whether it ends before its budget once nothing improves any more.
  bool converges;
};

const std::vector<StrategyKind>& strategies();
/// Fails at an unknown name.
const StrategyKind& strategy_named(const Word& name);

std::unique_ptr<Strategy> make_auto(const Space& space);
std::unique_ptr<Strategy> make_genetic(const Space& space);
std::unique_ptr<Strategy> make_bandit(const Space& space);

}  // namespace warpsmith
