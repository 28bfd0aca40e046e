// The compile cache: files named by a hash of what made them. Losing it, or being unable to write it, costs
// only time.
#pragma once

#include "dsl/files.hpp"

namespace warpsmith {

/// WARPSMITH_CACHE, else `warpsmith` in the user's cache folder.
fs::path cache_folder();

/// Nothing if the entry is missing or damaged.
std::optional<std::string> cache_read(const std::string& key);
/// Drops the oldest entries to keep the cache near 2 GiB.
void cache_write(const std::string& key, const std::string& bytes);

/// The text of a file in the installed runtime folder. Throws MachineError.
std::string runtime_file(const std::string& name);
fs::path runtime_folder();

}  // namespace warpsmith
