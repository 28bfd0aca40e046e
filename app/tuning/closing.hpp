// The close of a campaign. The best of many noisy times is biased low, so the leaders are verified in full,
// raced again to pick the front, and then timed afresh beside the baselines for the figures that are
// reported.
#pragma once

#include "app/tuning/campaign.hpp"

namespace warpsmith {

/// With `hurried`, the device is not used again, and the result says what that leaves out.
EntryResult close_campaign(Campaign& campaign, bool hurried);

}  // namespace warpsmith
