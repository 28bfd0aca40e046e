// The kernels that set the scene for a run on a GPU: a held queue, a cold cache, dirty shared memory and a
// late producer.
#include "warpsmith.cuh"

// Holds the stream until the host has queued the whole timed region, so that no launch latency is in it.
extern "C" __global__ void hold(const volatile u32* released, u32 ticket) {
  constexpr long long most_cycles = 20'000'000;
  const long long start = clock64();
  while (*released != ticket && clock64() - start < most_cycles) {
  }
}

// Reading evicts everything else from L2, and leaves no dirty line for the next kernel to write back.
extern "C" __global__ void evict(uint4* memory, u64 count) {
  u32 all = ~0u;
#pragma unroll 4
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += u64(gridDim.x) * blockDim.x) {
    const uint4 words = memory[i];
    all &= words.x & words.y & words.z & words.w;
  }
  if (all == 0x5eed5eedu) memory->x = all;  // keeps the loads alive
}

extern "C" __global__ void soil_shared(u32 word, u32 count) {
  volatile u32* words = reinterpret_cast<u32*>(ws::shared_memory());
  for (u32 i = threadIdx.x; i < count; i += blockDim.x) words[i] = word;
}

struct LateWrite {
  u8* to;
  const u8* from;
  u64 bytes;
};

// Lets the next launch start, and gives it ample time to go wrong before it writes.
extern "C" __global__ void write_late(const LateWrite* writes, u32 count, u32 filling) {
  constexpr long long delay_cycles = 500'000;
  ws::start_later_launches();
  for (const long long start = clock64(); clock64() - start < delay_cycles;) {
  }
  const u64 thread = u64(blockIdx.x) * blockDim.x + threadIdx.x, threads = u64(gridDim.x) * blockDim.x;
  for (u32 which = 0; which < count; ++which) {
    const auto [to, from, bytes] = writes[which];
    for (u64 i = thread; i < bytes / 4; i += threads)
      reinterpret_cast<u32*>(to)[i] = from ? reinterpret_cast<const u32*>(from)[i] : filling;
    if (const u64 i = bytes / 4 * 4 + thread; i < bytes) to[i] = from ? from[i] : u8(filling);
  }
}
