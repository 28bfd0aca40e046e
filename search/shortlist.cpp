#include "search/shortlist.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "search/variation.hpp"

namespace warpsmith {
namespace {

// `base`, with the values that `donor` has for the genes of the estimate.
Point grafted(const Space& space, Point base, const Point& donor) {
  for (const auto gene : space.estimated_genes()) base[gene] = donor[gene];
  return base;
}

// Changes one gene at a time to its best value, and remembers all that it meets on the way.
class Descent {
 public:
  Descent(const Space& space, const Point& origin, Rng& rng) : space_(space), origin_(origin), rng_(rng) {}

  std::vector<Point> best_last() && {
    constexpr int starts = 24;
    descend(origin_);
    for (int i = 1; i < starts && tries_left_ > 0; ++i) descend(space_.sample(rng_).value_or(origin_));
    std::vector<Point> points;
    for (auto& [estimate, point] : met_) {
      if (points.size() < Shortlist::capacity) points.push_back(std::move(point));
    }
    std::ranges::reverse(points);
    return points;
  }

 private:
  void descend(Point point) {
    double lowest = INFINITY;
    for (double before = 0; before != lowest;) {
      before = lowest;
      for (const auto gene : space_.estimated_genes()) {
        Point varied = grafted(space_, origin_, point);
        for (const auto value : space_.ascending(gene)) {
          if (tries_left_ == 0) return;
          --tries_left_;
          varied[gene] = value;
          const auto valid = space_.repair(varied, rng_, gene);
          const auto estimate = valid ? space_.estimate(*valid) : std::nullopt;
          if (!valid || !estimate) continue;
          meet(*estimate, *valid);
          if (*estimate >= lowest) continue;
          lowest = *estimate;
          point = *valid;
        }
      }
    }
  }

  // Among equals, the one that keeps most of the author's defaults.
  void meet(double estimate, const Point& point) {
    Point& kept = met_.try_emplace(estimate, point).first->second;
    if (std::ranges::count(point, 0) > std::ranges::count(kept, 0)) kept = point;
  }

  const Space& space_;
  const Point& origin_;
  Rng& rng_;
  std::size_t tries_left_ = space_.scattered() ? 200 : 5000;
  std::map<double, Point> met_;
};

}  // namespace

std::optional<Point> Shortlist::next(const Population& population, Rng& rng) {
  const Space& space = population.space();
  const auto& origin = space.origin();
  if (!origin) return std::nullopt;
  if (!waiting_) waiting_ = Descent(space, *origin, rng).best_last();
  while (!waiting_->empty()) {
    Point point = std::move(waiting_->back());
    waiting_->pop_back();
    if (can_breed(population, 0)) {
      Point hybrid = grafted(space, population.members().front().point, point);
      if (space.valid(hybrid)) point = std::move(hybrid);
    }
    if (!population.tried(point)) return point;
  }
  return std::nullopt;
}

}  // namespace warpsmith
