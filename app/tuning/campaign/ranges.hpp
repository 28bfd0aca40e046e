// Entries at several values of one dim, made to share a few variants.
#pragma once

#include <stop_token>

#include "app/tuning/campaign/campaign.hpp"

namespace warpsmith {

/// Call after `finder` has learnt the variant's outcome. If it is of this range and the variant is its best
/// so far, the values on either side try it too. That takes no compiling.
void offer_to_neighbours(const std::vector<Campaign*>& range, const Campaign& finder, const Variant& variant);

/// Times each value's best variant at all the others, and settles each campaign on one of the few that
/// together are about as fast everywhere. Those are then timed between the values too.
void cover_range(const std::vector<Campaign*>& campaigns, std::size_t compilers, const std::stop_token& stop);

/// The values that each winner serves in an export. `results` are in the order of their values.
RangeResult served_sizes(const Corpus& corpus, const Entry& entry,
                         const std::vector<const EntryResult*>& results);

}  // namespace warpsmith
