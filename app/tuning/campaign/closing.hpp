// The close of a campaign. The best of many noisy times is biased low, so the leaders are verified in full,
// raced again to pick the front, and then timed afresh beside the baselines for the figures that are
// reported.
#pragma once

#include "app/tuning/campaign/campaign.hpp"

namespace warpsmith {

/// With `hurried`, the device is not used again, and the result says what that leaves out.
EntryResult close_campaign(Campaign& campaign, bool hurried);

/// The final timing and counters of one verified variant of the entry's first template, which go into its
/// record. `fallback` is the default variant, for a baseline where there is no library. Nothing if the
/// variant fails.
std::optional<EntryResult> time_alone(Evaluator& evaluator, const Entry& entry, Record& record,
                                      const Genes& fallback);

}  // namespace warpsmith
