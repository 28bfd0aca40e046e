#include "search/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/outcome.hpp"
#include "search/steering.hpp"

namespace warpsmith {

Search::Search(const std::vector<Space>& spaces, const StrategyKind& strategy, const SearchOptions& options)
    : kind_(strategy),
      steer_(options.steer && strategy.adaptive),
      rng_(options.seed),
      frontier_(options.max_error) {
  lanes_.reserve(spaces.size());
  for (std::size_t i = 0; i < spaces.size(); ++i) {
    const bool warm = strategy.adaptive && i < options.priors.size();
    lanes_.push_back({Population(spaces[i]), Advisor(warm ? options.priors[i] : Priors{}),
                      strategy.make(spaces[i]), !spaces[i].origin()});
  }
}

void Search::add(const Space& space) {
  constexpr std::size_t grace = 24;
  lanes_.push_back({Population(space), Advisor({}), kind_.make(space), !space.origin(), grace});
  improved_at_ = observed_;
}

bool Search::converged() const {
  constexpr std::size_t least_patience = 2000;
  return kind_.converges && stale() > std::max(least_patience, 2 * improved_at_);
}

// An upper confidence bound on how close each template can get to the front. Strategies that ignore results
// take turns.
Search::Lane* Search::pick_lane() {
  constexpr double optimism = 1.5;
  constexpr double worst_regret = 10;
  Lane* best = nullptr;
  double highest = 0;
  for (auto& lane : lanes_) {
    if (lane.spent) continue;
    lane.population.rank(frontier_, rng_);
    if (lane.population.tried_count() < lane.owed) return &lane;
    const auto& members = lane.population.members();
    const double regret =
        kind_.adaptive && !members.empty() ? std::min(members.front().regret, worst_regret) : 1;
    const double tried = static_cast<double>(lane.population.tried_count()) + 1;
    const double bound =
        optimism * std::sqrt(std::log(static_cast<double>(observed_) + 2) / tried) - std::log(regret);
    if (best != nullptr && bound <= highest) continue;
    best = &lane;
    highest = bound;
  }
  return best;
}

// After the openings, the priors get a share of the proposals that follows the trust in them, and fades.
std::optional<Point> Search::advice(Lane& lane) {
  Advisor& advisor = lane.advisor;
  if (advisor.priors().empty()) return std::nullopt;
  advisor.reconsider(lane.population);
  if (auto point = advisor.opening(lane.population, rng_)) return point;
  constexpr double half_life = 20;
  constexpr std::size_t shortlist = 8;
  const double fading = half_life / (half_life + static_cast<double>(lane.population.tried_count()));
  if (!rng_.chance(std::ranges::max(advisor.trust()) / 2 * fading)) return std::nullopt;
  const auto points = advisor.suggestions(lane.population, shortlist);
  return points.empty() ? std::nullopt : std::optional(rng_.pick(points));
}

std::optional<Point> Search::from_shortlist(Lane& lane) {
  constexpr double faith = 4;
  if (!kind_.adaptive || lane.population.space().estimated_genes().empty() ||
      !lane.shortlisted.has_turn(faith, rng_))
    return std::nullopt;
  auto point = lane.shortlist.next(lane.population, rng_);
  if (point) lane.shortlisted.proposed.insert(*point);
  return point;
}

std::optional<Point> Search::steer(Lane& lane) {
  constexpr double faith = 2;
  if (!steer_ || !lane.steered.has_turn(faith, rng_)) return std::nullopt;
  auto point = steered_child(lane.population, rng_);
  if (point) lane.steered.proposed.insert(*point);
  return point;
}

std::optional<Variant> Search::propose() {
  while (Lane* lane = converged() ? nullptr : pick_lane()) {
    auto point = from_shortlist(*lane);
    if (!point) {
      point = advice(*lane);
      if (point) ++advised_;
    }
    if (!point) point = steer(*lane);
    if (!point) point = lane->strategy->propose(lane->population, lane->advisor, rng_);
    if (!point) point = lane->population.untried(rng_);
    lane->spent = !point;
    if (!point) continue;
    lane->population.claim(*point);
    return Variant{static_cast<std::size_t>(lane - lanes_.data()), std::move(*point)};
  }
  return std::nullopt;
}

bool Search::claim(const Variant& variant) { return lanes_[variant.space].population.claim(variant.point); }

void Search::observe(const Variant& variant, const Performance& performance, std::vector<Cure> cures) {
  Lane& lane = lanes_[variant.space];
  lane.population.claim(variant.point);
  lane.population.add({variant.point, performance, 0, std::move(cures)});
  const double regret = frontier_.add(performance);
  ++observed_;
  if (regret * time_tie < 1) {
    improved_at_ = observed_;
    for (Account* guide : {&lane.shortlisted, &lane.steered}) {
      if (guide->proposed.contains(variant.point)) guide->credit += 2;
    }
  }
  // Within a few percent of the front still earns something, or the bandits would see almost nothing but
  // zeros.
  constexpr double sharpness = 12;
  lane.strategy->learn(variant.point, std::pow(std::max(1.0, regret), -sharpness));
}

}  // namespace warpsmith
