// Times from elsewhere (another GPU, shape or version of the template), and how far to trust each source.
// They only order the search; nothing here is ever a result.
#pragma once

#include <unordered_map>

#include "search/features.hpp"
#include "search/forest.hpp"
#include "search/population.hpp"

namespace warpsmith {

/// One source, moved into this space. It never changes, so searches can share it.
class Prior {
 public:
  /// Genes that the space lacks are dropped, values are moved to the nearest, and points are repaired.
  Prior(const Space& space, const std::vector<std::pair<Genes, double>>& times);

  /// The source's best time over this point's, from 0 to 1: measured if the source has the point, else
  /// predicted.
  [[nodiscard]] float score(const Point& point) const;
  /// Its best points, and its best with each value of each gene. Best first. None if its times are only
  /// noise.
  [[nodiscard]] const std::vector<Point>& favourites() const { return favourites_; }

 private:
  Features features_;
  std::unordered_map<Point, float, PointHash> scores_;
  std::vector<Point> favourites_;
  std::optional<Forest> model_;
};

using Priors = std::vector<std::shared_ptr<const Prior>>;

/// Suggests points from the priors, and weighs each prior by how well it has ordered what was measured here.
class Advisor {
 public:
  explicit Advisor(Priors priors);

  [[nodiscard]] const Priors& priors() const { return priors_; }
  /// From 0, for a prior that does no better than chance, to 1.
  [[nodiscard]] const std::vector<double>& trust() const { return trust_; }

  void reconsider(const Population& population);
  /// Each prior's best; the best few on average; then the best so far with each two-valued gene flipped,
  /// since a switch that pays on one GPU may not on the next. Nothing once those are tried.
  std::optional<Point> opening(const Population& population, Rng& rng);
  /// Untried points that the trusted priors like best.
  [[nodiscard]] std::vector<Point> suggestions(const Population& population, std::size_t count) const;

 private:
  Priors priors_;
  std::vector<double> trust_;
  std::vector<Point> pool_;
  /// For each point of the pool, each prior's score.
  std::vector<std::vector<float>> pool_scores_;
  std::size_t openings_ = 0;
  std::size_t flipped_ = 0;
};

}  // namespace warpsmith
