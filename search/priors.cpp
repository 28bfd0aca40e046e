#include "search/priors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "search/variation.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_favourites = 200;

// Kendall's rank correlation between a prior's scores and the members' order.
double agreement(const Prior& prior, const std::vector<Member>& members) {
  constexpr std::size_t most_compared = 64;
  const std::size_t stride = members.size() / most_compared + 1;
  std::vector<float> scores;
  for (std::size_t i = 0; i < members.size() && members[i].performance.ok(); i += stride)
    scores.push_back(prior.score(members[i].point));
  double balance = 0;
  double pairs = 0;
  for (std::size_t worse = 1; worse < scores.size(); ++worse) {
    for (std::size_t better = 0; better < worse; ++better) {
      if (scores[better] != scores[worse]) balance += scores[better] > scores[worse] ? 1 : -1;
      ++pairs;
    }
  }
  // Twenty imagined pairs, in fair agreement, stand for the belief that a prior is worth trying.
  return (balance + 10) / (pairs + 20);
}

// Whether a model of half the rows fails to predict the other half, as it does for times that are only noise.
bool is_noise(const TrainingSet& data, std::size_t trees) {
  constexpr std::size_t fewest_to_tell = 100;
  constexpr double least_correlation = 0.25;
  const std::size_t count = data.targets.size();
  if (count < fewest_to_tell) return false;
  const auto row = [&](std::size_t i) { return std::span(data.rows).subspan(i * data.width, data.width); };
  TrainingSet half{data.width, data.favoured, {}, {}};
  for (std::size_t i = 0; i < count; i += 2) {
    half.rows.insert(half.rows.end(), row(i).begin(), row(i).end());
    half.targets.push_back(data.targets[i]);
  }
  const Forest forest(half, trees, 0);
  const double mean =
      std::reduce(half.targets.begin(), half.targets.end(), 0.0) / static_cast<double>(half.targets.size());
  double together = 0;
  double predicted_spread = 0;
  double actual_spread = 0;
  for (std::size_t i = 1; i < count; i += 2) {
    const double predicted = forest.predict(row(i)).mean - mean;
    const double actual = data.targets[i] - mean;
    together += predicted * actual;
    predicted_spread += predicted * predicted;
    actual_spread += actual * actual;
  }
  return together < least_correlation * std::sqrt(predicted_spread * actual_spread);
}

}  // namespace

Prior::Prior(const Space& space, const std::vector<std::pair<Genes, double>>& times) : features_(space) {
  Rng rng(0);
  double best = std::numeric_limits<double>::max();
  for (const auto& [genes, time] : times) best = std::min(best, time);
  std::vector<Point> points;
  for (const auto& [genes, time] : times) {
    const auto point = space.repair(space.closest(genes), rng);
    if (!point) continue;
    const auto [entry, added] = scores_.emplace(*point, 0.0F);
    entry->second = std::max(entry->second, static_cast<float>(best / time));
    if (added) points.push_back(*point);
  }
  if (points.empty()) return;
  std::ranges::stable_sort(points, std::greater{}, [&](const Point& point) { return scores_.at(point); });

  std::set<std::pair<std::size_t, std::uint16_t>> values;
  for (std::size_t i = 0; i < points.size() && scores_.at(points[i]) > 0; ++i) {
    const std::size_t before = values.size();
    for (std::size_t gene = 0; gene < points[i].size(); ++gene) values.emplace(gene, points[i][gene]);
    if (i < most_favourites || values.size() > before) favourites_.push_back(points[i]);
  }

  constexpr std::size_t most_learnt = 1000;
  constexpr std::size_t trees = 8;
  TrainingSet data{features_.count(), features_.simple_count(), {}, {}};
  for (std::size_t i = 0; i < points.size(); i += i < most_favourites ? 1 : points.size() / most_learnt + 1) {
    features_.append(points[i], data.rows);
    data.targets.push_back(scores_.at(points[i]));
  }
  if (is_noise(data, trees)) favourites_.clear();
  model_.emplace(data, trees, 0);
}

float Prior::score(const Point& point) const {
  if (const auto known = scores_.find(point); known != scores_.end()) return known->second;
  std::vector<float> row;
  features_.append(point, row);
  return model_ ? static_cast<float>(model_->predict(row).mean) : 0;
}

Advisor::Advisor(Priors priors) : priors_(std::move(priors)) {
  std::erase_if(priors_, [](const auto& prior) { return prior->favourites().empty(); });
  trust_.assign(priors_.size(), 0.5);
  PointSet seen;
  for (const auto& source : priors_) {
    for (const auto& point : source->favourites()) {
      if (!seen.insert(point).second) continue;
      pool_.push_back(point);
      auto& scores = pool_scores_.emplace_back();
      for (const auto& prior : priors_) scores.push_back(prior->score(point));
    }
  }
}

void Advisor::reconsider(const Population& population) {
  for (std::size_t i = 0; i < priors_.size(); ++i)
    trust_[i] = std::max(0.0, agreement(*priors_[i], population.members()));
}

std::optional<Point> Advisor::opening(const Population& population, Rng& rng) {
  constexpr std::size_t best_on_average = 2;
  if (priors_.empty()) return std::nullopt;
  while (openings_ < priors_.size() + best_on_average) {
    const std::size_t turn = openings_++;
    const auto points = turn < priors_.size() ? std::vector<Point>{priors_[turn]->favourites().front()}
                                              : suggestions(population, 1);
    if (!points.empty() && !population.tried(points.front())) return points.front();
  }
  const Space& space = population.space();
  while (flipped_ < space.genes().size() && can_breed(population, 0)) {
    const std::size_t gene = flipped_++;
    if (space.genes()[gene].values.size() != 2) continue;
    Point point = population.members().front().point;
    point[gene] ^= 1U;
    if (auto repaired = space.repair(std::move(point), rng, gene); repaired && !population.tried(*repaired))
      return repaired;
  }
  return std::nullopt;
}

std::vector<Point> Advisor::suggestions(const Population& population, std::size_t count) const {
  std::vector<std::pair<double, std::size_t>> ranked;
  for (std::size_t i = 0; i < pool_.size(); ++i) {
    double score = 0;
    for (std::size_t prior = 0; prior < priors_.size(); ++prior)
      score += trust_[prior] * trust_[prior] * pool_scores_[i][prior];
    if (score > 0 && !population.tried(pool_[i])) ranked.emplace_back(-score, i);
  }
  std::ranges::sort(ranked);
  std::vector<Point> points;
  for (std::size_t i = 0; i < std::min(count, ranked.size()); ++i) points.push_back(pool_[ranked[i].second]);
  return points;
}

}  // namespace warpsmith
