// Genetic search with a surrogate. Many offspring are bred, a forest predicts how each would rank, and only
// the one with the highest expected improvement is tried.
#include <algorithm>
#include <cmath>

#include "search/breeder.hpp"
#include "search/strategy.hpp"

namespace warpsmith {
namespace {

// The best so far has a target of 1, and no tree predicts more than it has seen. Aiming well above that makes
// the search prefer offspring that the trees disagree on to near-copies of the best.
double expected_improvement(const Prediction& prediction) {
  constexpr double aim = 1.6;
  const double deviation = prediction.deviation + 1e-3;
  const double z = (prediction.mean - aim) / deviation;
  return deviation * (z * std::erfc(-z / std::numbers::sqrt2) / 2 +
                      std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi));
}

class Auto final : public Strategy {
 public:
  explicit Auto(const Space& space) : space_(space), features_(space) {}

  std::optional<Point> propose(Population& population, const Advisor& advisor, Rng& rng) override {
    constexpr std::size_t founders = 10;
    if (!can_breed(population, founders) || population.members().size() < founders / 2) return std::nullopt;
    auto candidates = brood(population, advisor, rng);
    if (candidates.empty()) return std::nullopt;

    const Forest forest = fit(population, advisor, rng);
    std::vector<double> promise(candidates.size());
    in_parallel(candidates.size(), [&](std::size_t i) {
      std::vector<float> row;
      describe(candidates[i].point, advisor, row);
      promise[i] = expected_improvement(forest.predict(row));
    });
    return breeder_.adopt(
        std::move(candidates[static_cast<std::size_t>(std::ranges::max_element(promise) - promise.begin())]));
  }

  void learn(const Point& point, double reward) override { breeder_.learn(point, reward); }

 private:
  std::vector<Offspring> brood(const Population& population, const Advisor& advisor, Rng& rng) const {
    constexpr std::size_t parents = 8;
    const std::size_t children = space_.scattered() ? 3 : 120;
    constexpr std::size_t strangers = 30;
    constexpr std::size_t suggestions = 20;
    auto candidates = breeder_.breed(population, parents, children, rng);
    for (auto& point : population.strangers(strangers, rng)) candidates.push_back({std::move(point), {}});
    for (auto& point : advisor.suggestions(population, suggestions))
      candidates.push_back({std::move(point), {}});
    return candidates;
  }

  [[nodiscard]] bool estimated() const { return !space_.estimated_genes().empty(); }

  void describe(const Point& point, const Advisor& advisor, std::vector<float>& row) const {
    constexpr double least_trust = 0.15;
    for (std::size_t i = 0; i < advisor.priors().size(); ++i) {
      row.push_back(advisor.trust()[i] > least_trust ? advisor.priors()[i]->score(point) : 0);
    }
    if (estimated()) row.push_back(static_cast<float>(std::asinh(space_.estimate(point).value_or(0))));
    features_.append(point, row);
  }

  // The target blends rank, which ignores outliers, with speed, which tells a big step from a small one. Both
  // are raised to a power, so that the trees spend their cuts on the top.
  Forest fit(const Population& population, const Advisor& advisor, Rng& rng) const {
    constexpr std::size_t trees = 20;
    const auto& members = population.members();
    const std::size_t hints = advisor.priors().size() + (estimated() ? 1 : 0);
    TrainingSet data{hints + features_.count(), hints + features_.simple_count(), {}, {}};
    for (std::size_t rank = 0; rank < members.size(); ++rank) {
      describe(members[rank].point, advisor, data.rows);
      const double standing = 1 - static_cast<double>(rank) / static_cast<double>(members.size());
      const double speed = members.front().regret / members[rank].regret;
      data.targets.push_back(members[rank].performance.ok()
                                 ? static_cast<float>((std::pow(standing, 4) + speed * speed) / 2)
                                 : 0);
    }
    return {data, trees, rng.next()};
  }

  const Space& space_;
  Features features_;
  Breeder breeder_;
};

}  // namespace

std::unique_ptr<Strategy> make_auto(const Space& space) { return std::make_unique<Auto>(space); }

}  // namespace warpsmith
