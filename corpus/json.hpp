// JSON forms of the small parts of a result.
#pragma once

#include "corpus/result.hpp"
#include "dsl/json.hpp"

namespace warpsmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Baseline, name, kind, full_precision, time_us, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ratio, value, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, baseline, correct, timing, reproduce)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FailureGroup, status, count, reason, example)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transfer, sources, outcomes, proposals)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Waypoint, shape, times_us)

}  // namespace warpsmith
