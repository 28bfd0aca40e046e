// What is made of a testbed's memory: the checks after a run, and whether they could tell right from wrong.
#pragma once

#include "engine/judge/testbed.hpp"

namespace warpsmith {

/// Of `values` with the reference's answer for one of the operator's tensors.
abi::Comparison comparison(const Testbed& testbed, const Case& given, std::size_t tensor, Address values,
                           Type type);

/// Checks the guard zones, the inputs and the outputs.
Trial inspect(const Testbed& testbed, const Contestant& contestant, const Case& given, Poison poison);

/// Which of zeros, a constant or a copy of an input would pass on both cases, if any would.
std::string trivial_answer(const Testbed& testbed, const Case& first, const Case& second);

}  // namespace warpsmith
