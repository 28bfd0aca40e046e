// The variants that a template's own estimate of its time ranks highest. They are found by descent, so the
// space is not listed.
#pragma once

#include "search/population.hpp"

namespace warpsmith {

class Shortlist {
 public:
  static constexpr std::size_t capacity = 64;

  /// The next of them that has not been tried, with the best member's values for the genes that the estimate
  /// ignores, where those fit. Of variants with equal estimates there is only one.
  std::optional<Point> next(const Population& population, Rng& rng);

 private:
  /// The best last. Made at the first call.
  std::optional<std::vector<Point>> waiting_;
};

}  // namespace warpsmith
