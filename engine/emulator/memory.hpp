// Shared memory and its addresses, and the checks on each load and store of an emulated thread. The functions
// that abi::Emulator names are described there.
#pragma once

#include "engine/emulator/threads.hpp"

namespace warpsmith::emulation {

/// Forgets what the last launch did.
void begin_accesses();
/// Gives the block its shared memory, poisoned.
void prepare_shared(Block& block);

/// Faults if an earlier launch may still be writing there.
void check_finished(const void* address);
/// Faults also if the access is misaligned or overruns shared memory. Returns whether it is to shared memory.
bool check_access(const void* address, unsigned bytes);
void access(const void* address, unsigned bytes, bool store);
void ordering(const void* address);
void poll();

/// The block of this rank in the running thread's cluster. Faults if there is none, or if it has ended.
Block& block_of_rank(unsigned rank);
unsigned shared_address(const void* pointer);
/// Faults unless all the bytes lie in the block's shared memory.
unsigned char* shared_bytes(Block& block, unsigned address, std::size_t count);

/// Where the hardware puts an address, under a swizzle of 0, 32, 64 or 128 bytes.
inline unsigned swizzled(unsigned address, unsigned swizzle) {
  return swizzle == 0 ? address : address ^ (address >> 3U & (swizzle - 16));
}

}  // namespace warpsmith::emulation
