// Entries at several values of one dim, made to share a few variants.
#pragma once

#include "app/tuning/campaign/campaign.hpp"

namespace warpsmith {

/// Times each value's best variant at all the others, and settles each campaign on one of the few that
/// together are about as fast everywhere.
void cover_range(const std::vector<Campaign*>& campaigns, std::size_t compilers);

/// The values that each winner serves in an export. `results` are in the order of their values.
RangeResult served_sizes(const Corpus& corpus, const Entry& entry,
                         const std::vector<const EntryResult*>& results);

}  // namespace warpsmith
