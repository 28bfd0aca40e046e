// From a contest's samples to claims: which baseline each point answers to, its speed-up, and the four
// answers. Plain functions of plain data.
#pragma once

#include "app/tuning/result.hpp"
#include "engine/diagnosis/diagnosis.hpp"
#include "engine/protocol.hpp"
#include "search/front.hpp"

namespace warpsmith {

inline Performance performance_of(const Outcome& outcome) {
  return outcome.ok() ? Performance{outcome.time_us, outcome.error} : Performance{};
}

Diagnosis diagnose(const Setting& setting, const Outcome& outcome);

/// What to say first of a workload whose dominant entry is still far from its floor; otherwise empty.
std::string headline(const std::vector<EntryResult>& results);

/// Twice the error of the library's full-precision routine, or else of the default variant.
std::optional<double> default_max_error(const std::vector<Entrant>& entrants, const Outcome* default_variant);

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
};

/// Fills in the front, the best, the baselines and the verdict. `result.setting` must be set.
void conclude(const Finals& finals, EntryResult& result);

/// Groups failures whose reasons differ only in their numbers. Most frequent first.
std::vector<FailureGroup> group_failures(const std::vector<Record>& records);

}  // namespace warpsmith
