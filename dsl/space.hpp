// A space: genes, and the constraints that say which of their combinations are valid.
// It is sampled, repaired and walked, never listed, so its size costs nothing.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <unordered_set>

#include "base/random.hpp"
#include "dsl/gene.hpp"
#include "runtime/expr.hpp"

namespace warpsmith {

/// For each gene, the position of its value.
using Point = std::vector<std::uint16_t>;

struct PointHash {
  std::size_t operator()(const Point& point) const;
};
using PointSet = std::unordered_set<Point, PointHash>;

struct Constraint {
  /// Slot `i` is gene `i`. A formula without a value does not hold.
  Expr formula;
  std::string text;
  Location where;
};

struct SpaceSize {
  double valid = 0;
  bool exact = true;
  /// Where no estimate can be trusted, the count is very likely in this range. Otherwise both are 0.
  double least = 0;
  double most = 0;

  SpaceSize& operator+=(const SpaceSize& other);
};

class Space {
 public:
  /// The estimate is over the same slots as the constraints.
  Space(std::vector<Gene> genes, std::vector<Constraint> constraints, Expr estimate = {});

  /// The same space, with only those of `rows` that are valid in it.
  [[nodiscard]] Space restricted_to(const std::vector<Point>& rows) const;

  [[nodiscard]] const std::vector<Gene>& genes() const { return genes_; }
  [[nodiscard]] bool valid(const Point& point) const;
  /// The author's default, or the valid point nearest to it. Empty if the space is.
  [[nodiscard]] const std::optional<Point>& origin() const { return origin_; }
  /// Of an empty space: the first constraint that, with those before it, leaves nothing.
  [[nodiscard]] std::optional<Constraint> culprit() const;
  /// Exact up to a million combinations. Beyond, it may be an estimate or a range.
  [[nodiscard]] SpaceSize size() const;

  /// Whether valid points are rare, and bounds do not lead to them, as with a remainder of many genes. Each
  /// sample and repair then costs thousands of trials.
  [[nodiscard]] bool scattered() const { return scattered_ && !rows_; }

  /// The template's guess at a point's time, in any unit, if it has one.
  [[nodiscard]] std::optional<double> estimate(const Point& point) const;
  /// The genes that it depends on: none, if there is no estimate.
  [[nodiscard]] const std::vector<std::size_t>& estimated_genes() const { return estimated_genes_; }

  /// One uniform draw from all combinations, if it happens to be valid.
  [[nodiscard]] std::optional<Point> draw(Rng& rng) const;
  /// A random valid point: uniform, unless valid points are rare.
  [[nodiscard]] std::optional<Point> sample(Rng& rng) const;
  /// A valid point near `point`, with gene `pinned` unchanged. Gives up soon.
  [[nodiscard]] std::optional<Point> repair(Point point, Rng& rng,
                                            std::optional<std::size_t> pinned = {}) const;
  /// The valid point after `point` in a fixed order; the first, given none.
  [[nodiscard]] std::optional<Point> next(const std::optional<Point>& point) const;

  /// A gene's value positions, ordered by the size of the value.
  [[nodiscard]] const std::vector<std::uint16_t>& ascending(std::size_t gene) const {
    return ascending_[gene];
  }
  /// Where a value stands in that order.
  [[nodiscard]] std::size_t rank(std::size_t gene, std::uint16_t value) const { return ranks_[gene][value]; }

  [[nodiscard]] Genes genes_at(const Point& point) const;
  /// The point with exactly these genes, valid or not.
  [[nodiscard]] std::optional<Point> point_of(const Genes& genes) const;
  /// The point closest to genes from another space: missing genes take the default, and numbers the nearest
  /// value.
  [[nodiscard]] Point closest(const Genes& genes) const;

 private:
  class Walk;
  struct Rows {
    std::vector<Point> sorted;
    PointSet members;
  };

  [[nodiscard]] std::array<std::int64_t, max_genes> numbers_at(const Point& point) const;
  [[nodiscard]] std::vector<std::uint16_t> nearest_first(std::size_t gene, std::uint16_t value) const;
  [[nodiscard]] bool easily_found() const;
  /// Genes of the constraints with fewest genes go first, so that a walk finds a dead end early.
  [[nodiscard]] std::vector<std::size_t> tightest_first() const;
  /// Nothing if it takes more than `steps`.
  [[nodiscard]] std::optional<double> count(std::size_t steps) const;
  /// Shuffles `order` first.
  std::optional<Point> walk_at_random(std::vector<std::size_t>& order, std::size_t steps, Rng& rng) const;
  /// Also finds out whether the space is scattered.
  void find_origin();

  std::vector<Gene> genes_;
  std::vector<Constraint> constraints_;
  Expr estimate_;
  std::vector<std::size_t> estimated_genes_;
  std::vector<std::vector<std::size_t>> genes_of_constraint_;
  std::vector<std::vector<std::size_t>> constraints_of_gene_;
  std::vector<std::vector<std::uint16_t>> ascending_;
  std::vector<std::vector<std::uint16_t>> ranks_;
  std::shared_ptr<const Rows> rows_;
  bool scattered_ = false;
  std::optional<Point> origin_;
};

}  // namespace warpsmith
