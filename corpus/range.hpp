// Divides the values of a dim among the variants that won at some of them.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

/// A variant within this factor of the fastest serves as well, so that a range needs few.
inline constexpr double about_as_fast = 1.02;

/// The winner at one value of the dim. It points into data that must outlive it.
struct Landmark {
  const Setting* setting = nullptr;
  const Record* winner = nullptr;
};

struct Stretch {
  std::int64_t from = 0;
  std::int64_t to = 0;
  /// The position of the first landmark that its variant won.
  std::size_t landmark = 0;
};

/// Each value goes to the variant that is expected to be fastest there. That follows from its stored times at
/// the nearest landmarks or waypoints on either side, and from its template's estimate, which knows where
/// tiles spill into another round. `landmarks` are of one operator on one card, in ascending order of the
/// dim.
std::vector<Stretch> divide_range(const Corpus& corpus, const Operator& op, const std::string& dim,
                                  std::span<const Landmark> landmarks);

}  // namespace warpsmith
