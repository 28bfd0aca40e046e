// Times a range's variants between its entries, so that where to switch among them is measured too.
#pragma once

#include "app/tuning/campaign/campaign.hpp"

namespace warpsmith {

/// A variant that went wrong at a waypoint.
struct Casualty {
  Finalist variant;
  std::string reason;
};

/// Times some of the campaign's variants at values of the dim between `below` and its own, and leaves the
/// times with the campaign. Throws MachineError if one crashes.
std::vector<Casualty> time_waypoints(Campaign& campaign, const std::string& dim, std::int64_t below,
                                     const std::vector<Variant>& variants, std::size_t compilers);

}  // namespace warpsmith
