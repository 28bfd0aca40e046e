// Measures how fast a GPU can move bytes and do each kind of arithmetic.
#pragma once

#include "engine/protocol.hpp"

namespace warpsmith {

/// `image` is the cubin of kernels/ceilings.cu.
Ceilings measure_ceilings(Device& device, const std::string& image);
Probes measure_probes(Device& device, const MeasureProbes& request);

/// Microseconds that a fixed arithmetic load takes now: the median of three runs of about 3 ms.
double time_control(Device& device, const std::string& image);

}  // namespace warpsmith
