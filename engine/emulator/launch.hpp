// Runs a kernel's grid on the CPU: one cluster after another, and several at once if they wait for each
// other.
#pragma once

#include <span>

#include "engine/device.hpp"
#include "engine/kernels/emulator_abi.hpp"

namespace warpsmith {

struct EmulatedLaunch {
  abi::Entry entry = nullptr;
  void** arguments = nullptr;
  Geometry geometry;
  /// The kernel's `__shared__` variables.
  std::span<unsigned char> static_shared;
  /// Decides how many blocks can be resident at once.
  Target target;
  /// What shared memory holds when a block starts, and while a copy to it is in flight.
  std::uint8_t poison = 0xff;
  /// Picks the order: ascending, descending, or shuffled with threads interrupted between a load and a store.
  std::uint64_t round = 0;
  /// What the launch ahead of it is still writing.
  std::span<const LateWrite> unfinished;
};

/// What kernels call. There is one for the process, as there is one emulated device.
abi::Emulator& emulator_services();

/// Throws DeviceFault, after which nothing more can be run in this process.
void run_emulated(const EmulatedLaunch& launch);

}  // namespace warpsmith
