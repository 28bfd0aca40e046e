// Depth-first assignment of a space's genes. A branch is left as soon as interval bounds show that a
// constraint must fail.
#pragma once

#include <numeric>

#include "dsl/interval.hpp"
#include "dsl/space.hpp"

namespace warpsmith {

/// 0, 1, 2 and so on.
template <class Index>
std::vector<Index> indices(std::size_t count) {
  std::vector<Index> all(count);
  std::iota(all.begin(), all.end(), Index{0});
  return all;
}

class Space::Walk {
 public:
  /// The values to try for a gene, in order.
  using Values = std::function<std::vector<std::uint16_t>(std::size_t gene, const Point& so_far)>;
  using Visit = std::function<bool(const Point&)>;

  explicit Walk(const Space& space);

  /// Calls `visit` with the valid points, in order, until it returns true.
  std::optional<Point> run(const std::vector<std::size_t>& order, const Values& values, const Visit& visit);
  /// One valid point, within about the work of trying `steps` values. `order` has every gene, and `values`
  /// does not read the point.
  std::optional<Point> find(std::vector<std::size_t> order, const Values& values, std::size_t steps);
  /// Knuth's estimate of the number of valid points, from one random descent. It adds to `steps` the values
  /// that it tried.
  double probe(std::vector<std::size_t> order, Rng& rng, std::size_t& steps);
  /// Of the valid combinations of these genes, as far as `steps` reach.
  double count(const std::vector<std::size_t>& order, std::size_t steps);

  [[nodiscard]] bool ran_out() const { return steps_ == 0; }

 private:
  void open(std::size_t gene);
  void close(std::size_t gene);
  bool assign(std::size_t gene, std::uint16_t value);
  [[nodiscard]] bool possible(const std::vector<std::size_t>& constraints) const;
  bool descend(std::span<const std::size_t> order, const Values& values, const Visit& visit);

  /// In a scattered space, the last genes of `order` are not walked: their combinations are sifted all at
  /// once.
  void plan_sifting(std::vector<std::size_t>& order);
  bool sift(std::span<const std::size_t> genes, const Values& values, const Visit& visit);

  const Space& space_;
  Point point_;
  std::vector<std::int64_t> numbers_;
  std::vector<Interval> ranges_;
  std::vector<std::size_t> open_genes_;
  std::size_t steps_ = SIZE_MAX;
  std::size_t sifted_genes_ = 0;
};

}  // namespace warpsmith
