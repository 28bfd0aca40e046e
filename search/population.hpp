// What a search knows about one space: the points it has tried, and a bounded, ranked sample of their
// results.
#pragma once

#include "dsl/space.hpp"
#include "search/front.hpp"

namespace warpsmith {

struct Member {
  Point point;
  Performance performance;
  double regret = 0;
  /// From its counters, if they were read.
  std::vector<Cure> cures;
};

class Population {
 public:
  /// Beyond this many, weak members are dropped at random, so that a proposal costs the same however much is
  /// known.
  static constexpr std::size_t capacity = 400;

  explicit Population(const Space& space) : space_(space) {}

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] bool tried(const Point& point) const { return tried_.contains(point); }
  /// Those in flight too.
  [[nodiscard]] std::size_t tried_count() const { return tried_.size(); }
  /// Best first, failures last, as of the last `rank`.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

  /// Returns whether it is new.
  bool claim(const Point& point) { return tried_.insert(point).second; }
  void add(Member member) { members_.push_back(std::move(member)); }
  void rank(const Frontier& frontier, Rng& rng);

  /// A random point that has not been tried. Nothing only if the space is spent.
  std::optional<Point> untried(Rng& rng);
  /// Up to `count` random untried points: fewer, where valid ones are slow to find.
  [[nodiscard]] std::vector<Point> strangers(std::size_t count, Rng& rng) const;
  /// The next such point in the space's own order.
  std::optional<Point> next_untried();

 private:
  const Space& space_;
  PointSet tried_;
  std::vector<Member> members_;
  std::optional<Point> cursor_;
  bool spent_ = false;
};

}  // namespace warpsmith
