// The ways in which emulated threads wait for each other: in a warp, a block or a cluster. The functions that
// abi::Emulator names are described there.
#pragma once

#include "engine/emulator/threads.hpp"

namespace warpsmith::emulation {

/// Waits for the lanes in `mask`, for which `collective` then runs once. Returns the lanes that took part:
/// those that have ended do not.
unsigned meet(unsigned mask, Collective collective, void* operands);

unsigned gather(unsigned mask, const void* mine, unsigned bytes, void* all);
unsigned converged(const void* site);
/// Answers the first lanes that wait in `converged`, if there are any.
bool wake_converged(Cluster& cluster);

int barrier(bool vote);
void named_barrier(unsigned name, unsigned threads, bool wait);
void cluster_barrier();
void set_registers(unsigned count);

/// The running thread has ended, so no one waits for it any more.
void leave_barriers();

}  // namespace warpsmith::emulation
