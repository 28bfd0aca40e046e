// Runs a variant at sizes far above the tuned one, where a grid without its stride loop or an `int` index
// goes wrong. The reference computes only a sample of the rows there.
#pragma once

#include "engine/judge/loaded_variant.hpp"

namespace warpsmith {

/// The first fault, if any. Adds what it did to `checks`. With `times_follow`, it returns once the device is
/// quiet again.
std::optional<std::string> stretch(const Testbed& timed, LoadedVariant& variant, std::uint64_t seed,
                                   double timeout_seconds, bool times_follow, Checks& checks);

}  // namespace warpsmith
