// Which drivers and cards a toolkit's code runs on.
#pragma once

#include "engine/compile/program.hpp"
#include "engine/device.hpp"

namespace warpsmith {

/// The oldest driver that loads them all, as in "R580 or later".
std::string least_driver_for(const std::vector<std::string_view>& cubins);

/// Throws UnusableGpu, with the cause and a cure.
void check_support(const DeviceInfo& gpu, const Toolchain& toolchain);

}  // namespace warpsmith
