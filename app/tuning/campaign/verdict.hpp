// From a contest's samples to claims: which baseline each point answers to, its speed-up, and the four
// answers. Plain functions of plain data.
#pragma once

#include "corpus/result.hpp"
#include "engine/protocol.hpp"
#include "search/front.hpp"

namespace warpsmith {

inline Performance performance_of(const Outcome& outcome) {
  return outcome.ok() ? Performance{outcome.time_us, outcome.error} : Performance{};
}

/// The libraries and the copy among the entrants, as far as they passed.
std::vector<Baseline> library_baselines(const std::vector<Entrant>& entrants);

struct Finals {
  /// Their entrants come first in `standings`, in this order.
  std::vector<Record> finalists;
  /// Which entrant is the default variant. One that is no finalist serves only as a baseline.
  std::optional<std::size_t> default_variant;
  Standings standings;
  /// Of a time that has too few samples for an interval of its own.
  double noise = 0;
  /// The job's own limit.
  std::optional<double> max_error;
  /// As in `PlainOrigin`.
  double rounding_error = 0;
  /// What outputs were compared with.
  std::string reference = "the reference";
};

/// Fills in the front, the best, the baselines and the verdict. `result.setting` must be set.
void conclude(const Finals& finals, EntryResult& result);

}  // namespace warpsmith
