// A bandit over a few ways of doing one thing, by Thompson sampling. Old rewards fade, as what works changes.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "base/random.hpp"

namespace warpsmith {

inline double standard_normal(Rng& rng) {
  const double radius = std::sqrt(-2 * std::log(1 - rng.uniform()));
  return radius * std::cos(2 * std::numbers::pi * rng.uniform());
}

class Arms {
 public:
  explicit Arms(std::size_t count) : arms_(count) {}

  std::size_t pick(Rng& rng) const {
    std::size_t best = 0;
    double highest = -1e9;
    for (std::size_t i = 0; i < arms_.size(); ++i) {
      const double draw = (arms_[i].reward + 0.5) / (arms_[i].pulls + 1) +
                          0.4 * standard_normal(rng) / std::sqrt(arms_[i].pulls + 1);
      if (draw <= highest) continue;
      highest = draw;
      best = i;
    }
    return best;
  }

  /// `value` is from 0 to 1.
  void reward(std::size_t arm, double value) {
    constexpr double memory = 0.98;
    for (auto& each : arms_) each = {each.reward * memory, each.pulls * memory};
    arms_[arm].reward += value;
    arms_[arm].pulls += 1;
  }

 private:
  struct Arm {
    double reward = 0;
    double pulls = 0;
  };
  std::vector<Arm> arms_;
};

}  // namespace warpsmith
