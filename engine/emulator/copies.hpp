// Asynchronous copies on the emulator: cp.async, TMA, and the mbarriers that TMA's loads complete on.
// A copy poisons its place in shared memory when it starts, and moves its data only when a thread waits for
// it. So it shows both a reader that comes too early and one that stays too long. The functions that
// abi::Emulator names are described there.
#pragma once

#include "engine/emulator/threads.hpp"

namespace warpsmith::emulation {

void copy_async(void* to, const void* from);
void wait_for_copies(unsigned pending);

void init_mbarrier(unsigned barrier, unsigned arrivals);
void arrive(unsigned barrier, unsigned rank, unsigned bytes);
void await_phase(unsigned barrier, unsigned parity);

void load_box(const abi::Box& box, unsigned barrier, unsigned blocks);
/// Completes the oldest load that a thread waits for, if there is one.
bool complete_a_load(Cluster& cluster);

void store_box(const abi::Box& box);
void wait_for_stores(unsigned pending);

/// Faults if TMA still needs the shared memory of a block that has ended.
void check_nothing_in_flight(const Block& block);

}  // namespace warpsmith::emulation
