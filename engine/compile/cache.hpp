// The compile cache: files named by a hash of what made them. Losing it, or being unable to write it, costs
// only time.
#pragma once

#include "base/files.hpp"

namespace warpsmith {

/// WARPSMITH_CACHE, else `warpsmith` in the user's cache folder.
fs::path cache_folder();

/// Nothing if the entry is missing or damaged.
std::optional<std::string> cache_read(const std::string& key);
/// Drops the oldest entries to keep the cache near 2 GiB.
void cache_write(const std::string& key, const std::string& bytes);

}  // namespace warpsmith
