// Inputs for a testbed, with the reference's answers to them.
#pragma once

#include "engine/judge/testbed.hpp"

namespace warpsmith {

Case make_case(Testbed& testbed, const Inputs& inputs);
/// The same with this sampling, which is lowered if the reference reads its temps outside the sample.
Case make_sampled_case(Testbed& testbed, Inputs inputs, Sampling& sampling);

/// The largest error that moving each input by one f32 rounding makes in the reference itself. Each `draw`,
/// from 1 on, moves them in other directions.
double sensitivity(Testbed& testbed, const Case& given, int draw);

/// A hash of a case's memory, to tell whether a wild write has reached it.
std::uint64_t checksum(Harness& harness, const Case& given);

}  // namespace warpsmith
