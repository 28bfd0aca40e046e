// Measures how fast a GPU can move bytes and do each kind of arithmetic.
#pragma once

#include "engine/device.hpp"
#include "engine/floor.hpp"

namespace warpsmith {

/// `image` is the cubin of kernels/ceilings.cu.
Ceilings measure_ceilings(Device& device, const std::string& image);
/// Microseconds that the fastest of several plain kernels takes to read and write these bytes, from a cold
/// cache.
double time_traffic(Device& device, const std::string& image, const Traffic& traffic);

/// Microseconds that a fixed arithmetic load takes now: the median of three runs of about 3 ms.
double time_control(Device& device, const std::string& image);

}  // namespace warpsmith
