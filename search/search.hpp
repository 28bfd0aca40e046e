// A search over the spaces of an operator's templates: variants out, results in, in any order.
#pragma once

#include "search/shortlist.hpp"
#include "search/strategy.hpp"

namespace warpsmith {

struct Variant {
  std::size_t space = 0;
  Point point;

  auto operator<=>(const Variant&) const = default;
};

struct SearchOptions {
  std::uint64_t seed = 1;
  double max_error = no_error_limit;
  /// For each space, or empty.
  std::vector<Priors> priors;
  /// Whether some proposals follow the cures of the best variants.
  bool steer = false;
};

class Search {
 public:
  /// The spaces must outlive it.
  Search(const std::vector<Space>& spaces, const StrategyKind& strategy, const SearchOptions& options);

  /// A variant that was never proposed before. Nothing once the spaces are spent or the search has converged.
  std::optional<Variant> propose();
  /// Keeps a variant that is being tried for another reason from being proposed. Returns whether it is new.
  bool claim(const Variant& variant);
  void observe(const Variant& variant, const Performance& performance, std::vector<Cure> cures = {});
  /// One more space, which must outlive the search too. It gets some tries before it is compared with the
  /// others.
  void add(const Space& space);

  [[nodiscard]] const Frontier& frontier() const { return frontier_; }
  /// Results since the front last moved by more than noise.
  [[nodiscard]] std::size_t stale() const { return observed_ - improved_at_; }
  [[nodiscard]] bool converged() const;
  /// How many proposals came straight from the priors.
  [[nodiscard]] std::size_t advised() const { return advised_; }

 private:
  /// The proposals of a guide, which keeps its share of them only while they move the front.
  struct Account {
    PointSet proposed;
    double credit = 0;

    bool has_turn(double faith, Rng& rng) const {
      return rng.chance((faith + credit) / (faith + static_cast<double>(proposed.size())));
    }
  };

  struct Lane {
    Population population;
    Advisor advisor;
    std::unique_ptr<Strategy> strategy;
    bool spent = false;
    std::size_t owed = 0;
    Shortlist shortlist;
    Account shortlisted;
    Account steered;
  };

  Lane* pick_lane();
  std::optional<Point> advice(Lane& lane);
  std::optional<Point> from_shortlist(Lane& lane);
  std::optional<Point> steer(Lane& lane);

  const StrategyKind& kind_;
  bool steer_;
  Rng rng_;
  Frontier frontier_;
  std::vector<Lane> lanes_;
  std::size_t observed_ = 0;
  std::size_t improved_at_ = 0;
  std::size_t advised_ = 0;
};

}  // namespace warpsmith
