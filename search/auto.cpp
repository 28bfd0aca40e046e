// Genetic search with a surrogate. Many offspring are bred, a forest predicts how each would rank, and only
// the one with the highest expected improvement is tried.
#include <algorithm>
#include <cmath>

#include "search/breeder.hpp"
#include "search/knob.hpp"
#include "search/strategy.hpp"

namespace warpsmith {
namespace {

double expected_improvement(const Prediction& prediction, double target) {
  const double deviation = prediction.deviation + 1e-3;
  const double z = (prediction.mean - target) / deviation;
  return deviation * (z * std::erfc(-z / std::numbers::sqrt2) / 2 +
                      std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi));
}

class Auto final : public Strategy {
 public:
  explicit Auto(const Space& space) : features_(space) {}

  std::optional<Point> propose(Population& population, const Advisor& advisor, Rng& rng) override {
    const auto founders = static_cast<std::size_t>(knob("F", 10));
    if (!can_breed(population, founders) || population.members().size() < founders / 2)
      return found(population, rng);

    auto candidates = breeder_.breed(population, static_cast<std::size_t>(knob("B", 8)),
                                     static_cast<std::size_t>(knob("C", 120)), rng);
    for (int i = 0; i < static_cast<int>(knob("R", 30)); ++i) {
      if (auto point = population.space().sample(rng); point && !population.tried(*point))
        candidates.push_back({std::move(*point), {}});
    }
    for (auto& point : advisor.suggestions(population, static_cast<std::size_t>(knob("S", 20))))
      candidates.push_back({std::move(point), {}});
    if (candidates.empty()) return std::nullopt;
    if (rng.chance(knob("EPS", 0))) return breeder_.adopt(breeder_.breed(population, 3, 1, rng).at(0));

    const Forest forest = fit(population, advisor, rng);
    std::vector<float> row;
    std::vector<double> promise;
    promise.reserve(candidates.size());
    for (const auto& candidate : candidates) {
      row.clear();
      describe(candidate.point, advisor, row);
      promise.push_back(expected_improvement(forest.predict(row), knob("T", 1)));
    }
    return breeder_.adopt(
        std::move(candidates[static_cast<std::size_t>(std::ranges::max_element(promise) - promise.begin())]));
  }

  void learn(const Point& point, double reward) override { breeder_.learn(point, reward); }

 private:
  // A founder is the one of a few random points that looks most like a GPU's natural sizes.
  static std::optional<Point> found(Population& population, Rng& rng) {
    std::optional<Point> best;
    double most = -1;
    for (int i = 0; i < static_cast<int>(knob("P2", 1)); ++i) {
      auto point = population.untried(rng);
      if (!point) break;
      double score = 0;
      for (std::size_t gene = 0; gene < point->size(); ++gene) {
        const auto number =
            static_cast<std::uint64_t>(population.space().genes()[gene].values[(*point)[gene]].number);
        const auto& values = population.space().genes()[gene].values;
        const bool size = std::ranges::all_of(values, [](const GeneValue& v) { return v.number > 0; });
        score += size && (number & (number - 1)) == 0 ? 1 : 0;
        if (std::ranges::none_of(population.members(),
                                 [&](const Member& m) { return m.point[gene] == (*point)[gene]; }))
          score += knob("SPREAD", 0);
      }
      if (score > most) {
        most = score;
        best = point;
      }
    }
    return best;
  }

  void describe(const Point& point, const Advisor& advisor, std::vector<float>& row) const {
    for (std::size_t i = 0; i < advisor.priors().size(); ++i) {
      row.push_back(advisor.trust()[i] > knob("TRUST", 0.15) ? advisor.priors()[i]->score(point) : 0);
    }
    features_.append(point, row);
  }

  // Ranks are the targets, raised to a power so that the trees spend their cuts on the top.
  Forest fit(const Population& population, const Advisor& advisor, Rng& rng) const {
    const auto& members = population.members();
    const std::size_t priors = advisor.priors().size();
    TrainingSet data{priors + features_.count(), priors + features_.simple_count(), {}, {}};
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      describe(members[rank].point, advisor, data.rows);
      const double standing = 1 - static_cast<double>(rank) / static_cast<double>(members.size());
      const double speed = members[0].regret / members[rank].regret;
      data.targets.push_back(
          members[rank].performance.ok()
              ? static_cast<float>((1 - knob("MIX", 0)) * std::pow(standing, knob("POW", 3)) +
                                   knob("MIX", 0) * std::pow(speed, knob("SP", 2)))
              : 0);
    }
    return {data, static_cast<std::size_t>(knob("TREES", 16)), rng.next()};
  }

  Features features_;
  Breeder breeder_;
};

}  // namespace

std::unique_ptr<Strategy> make_auto(const Space& space) { return std::make_unique<Auto>(space); }

}  // namespace warpsmith
