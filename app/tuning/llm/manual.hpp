// The part of a prompt that is the same for every operator. It is quoted from the installed manual and
// headers, so it says what they say.
#pragma once

#include "base/installation.hpp"
#include "base/target.hpp"

namespace warpsmith {

/// The language, the helpers that the target can use, the judge's checks and the counters. Without `whole`,
/// only a short guide. Throws MachineError if the installation lacks a page or a section.
std::string manual_for(const Installation& installation, const Target& target, bool whole);

}  // namespace warpsmith
