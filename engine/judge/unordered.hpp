// Outputs that right variants order or split differently, brought into a form in which they agree. This is
// done on the host.
#pragma once

#include "dsl/operator.hpp"
#include "engine/judge/guarded_array.hpp"
#include "engine/judge/harness.hpp"

namespace warpsmith {

void sort_doubles(Device& device, const Buffer& doubles);

/// Puts the sum in the first place. Terms may cancel, so an error in it is measured against their norm, which
/// goes to the first place of `typical`.
void reduce_to_sum(Device& device, const Buffer& doubles, const Buffer& typical);

/// An output as doubles, summed or sorted.
Buffer as_compared(Harness& harness, const GuardedArray& output, Compared compared);

}  // namespace warpsmith
