// How many valid points a space has.
#include <algorithm>
#include <cmath>

#include "dsl/walk.hpp"

namespace warpsmith {

SpaceSize& SpaceSize::operator+=(const SpaceSize& other) {
  if (most > 0 || other.most > 0) {
    least = (most > 0 ? least : valid) + (other.most > 0 ? other.least : other.valid);
    most = std::max(most, valid) + std::max(other.most, other.valid);
  }
  valid += other.valid;
  exact = exact && other.exact;
  return *this;
}

std::optional<double> Space::count(std::size_t steps) const {
  double free = 1;
  auto order = tightest_first();
  for (; !order.empty() && constraints_of_gene_[order.back()].empty(); order.pop_back())
    free *= static_cast<double>(genes_[order.back()].values.size());
  Walk walk(*this);
  const double found = walk.count(order, steps);
  return walk.ran_out() ? std::nullopt : std::optional(found * free);
}

SpaceSize Space::size() const {
  constexpr double max_counted = 1e6;
  constexpr std::size_t most_steps = 500'000;
  constexpr std::size_t most_probes = 2000;
  constexpr int draws = 100'000;
  // With so many samples that count, an estimate is seldom off by half.
  constexpr double enough = 30;
  if (rows_) return {static_cast<double>(rows_->sorted.size())};
  if (!origin_) return {};
  double all = 1;
  double bound = 1;
  for (std::size_t gene = 0; gene < genes_.size(); ++gene) {
    all *= static_cast<double>(genes_[gene].values.size());
    if (!constraints_of_gene_[gene].empty()) bound *= static_cast<double>(genes_[gene].values.size());
  }
  if (bound <= max_counted) return {count(SIZE_MAX).value_or(0)};

  // A double could not hold the squares.
  long double sum = 0;
  long double squares = 0;
  std::size_t probes = 0;
  Rng rng(0);
  const auto order = tightest_first();
  for (std::size_t steps = 0; steps < most_steps && probes < most_probes; ++probes) {
    const long double estimate = Walk(*this).probe(order, rng, steps);
    sum += estimate;
    squares += estimate * estimate;
  }
  const double probed = std::round(static_cast<double>(sum / static_cast<long double>(probes)));
  if (sum > 0 && sum * sum >= enough * squares) return {std::max(1.0, probed), false};

  // Where bounds prune nothing, blind draws are far cheaper than descents.
  double hits = 0;
  for (int i = 0; i < draws; ++i) hits += draw(rng) ? 1 : 0;
  const double drawn = std::round(all * (hits / draws));
  if (hits >= enough) return {drawn, false};
  if (const auto counted = count(most_steps)) return {*counted};

  // An unbiased estimate is twenty times too large at most once in twenty.
  const double most = std::ceil(all * ((2 * hits + 4) / draws));
  const double guess = std::clamp(std::max(probed, drawn), 1.0, most);
  return {guess, false, std::ceil(guess / 20), most};
}

}  // namespace warpsmith
