// Entries at several values of one dim, made to share a few variants.
#pragma once

#include "app/tuning/campaign/campaign.hpp"

namespace warpsmith {

/// A campaign like this one at another value of its range's dim, or null if there can be none.
using OpenCampaign = std::function<Campaign*(const Campaign& like, std::int64_t value)>;

/// Times each value's best variant at all the others, and settles each campaign on one of the few that
/// together are about as fast everywhere. Between two neighbours that differ, it times both further in, and
/// settles the two closest campaigns on either side of the switch. `campaigns` are in the order of their
/// values.
void cover_range(const std::vector<Campaign*>& campaigns, const OpenCampaign& open);

/// The values that each winner serves, as the launcher will divide them. `results` may be in any order.
RangeResult served_sizes(const Entry& entry, std::vector<const EntryResult*> results);

}  // namespace warpsmith
