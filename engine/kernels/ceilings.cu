// Kernels that do nothing but one kind of work, to measure how fast a GPU can do it at all.
// An arithmetic kernel writes how many flops each of its threads did.
#include "warpsmith.cuh"

extern "C" __global__ void copy_memory(const uint4* __restrict__ from, uint4* __restrict__ to, u64 count) {
  const u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) to[i] = from[i];
}

extern "C" __global__ void read_memory(const uint4* __restrict__ from, uint4* __restrict__ to, u64 count) {
  const u64 i = u64(blockIdx.x) * blockDim.x * 4 + threadIdx.x;
  if (i + 3 * blockDim.x >= count) return;
  u32 all = 0;
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    const uint4 words = from[i + step * blockDim.x];
    all |= words.x | words.y | words.z | words.w;
  }
  if (all == 0x5eed5eedu) to->x = all;  // keeps the loads alive
}

template <class T, int Count>
WS_INLINE void finish(const T (&sums)[Count], double flops, double* result) {
  T total = 0;
#pragma unroll
  for (int i = 0; i < Count; ++i) total += sums[i];
  if ((blockIdx.x == 0 && threadIdx.x == 0) || total == T(12345)) *result = flops + (total == T(12345));
}

template <class T>
WS_INLINE void fused_multiply_adds(int rounds, double* result) {
  constexpr int chains = 8, unrolled = 32;
  T sums[chains];
  for (int i = 0; i < chains; ++i) sums[i] = T(threadIdx.x + i);
  const T factor = T(1) / T(rounds + 1);
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < chains * unrolled; ++i) sums[i % chains] = sums[i % chains] * factor + T(0.25);
  }
  finish(sums, 2.0 * rounds * chains * unrolled, result);
}

extern "C" __global__ void peak_f32(int rounds, double* result) {
  fused_multiply_adds<float>(rounds, result);
}
extern "C" __global__ void peak_f64(int rounds, double* result) {
  fused_multiply_adds<double>(rounds, result);
}

#if __CUDA_ARCH__ == 900

#define EIGHT(d, i)                                                                           \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), \
      "+f"(d[i + 6]), "+f"(d[i + 7])
#define TENSOR_KERNEL(name, depth, type, tail)                                                               \
  extern "C" __global__ void __launch_bounds__(256) name(int rounds, double* result) {                       \
    __shared__ __align__(1024) u32 tile[64 * 32];                                                            \
    for (int i = threadIdx.x; i < 64 * 32; i += blockDim.x) tile[i] = 0;                                     \
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");                                             \
    __syncthreads();                                                                                         \
    const u64 b = (__cvta_generic_to_shared(tile) >> 4 & 0x3fff) | 64ull << 32 | 1ull << 62;                 \
    const u32 a = rounds >> 30;                                                                              \
    float d[32] = {};                                                                                        \
    for (int round = 0; round < rounds; ++round) {                                                           \
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");                                                \
      _Pragma("unroll") for (int i = 0; i < 16; ++i) asm volatile(                                           \
          "wgmma.mma_async.sync.aligned.m64n64k" #depth ".f32." type "." type                                \
          " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25," \
          "%26,"                                                                                             \
          "%27,%28,%29,%30,%31}, {%32,%32,%32,%32}, %33, 1, 1, 1" tail ";" : EIGHT(d, 0),                    \
          EIGHT(d, 8), EIGHT(d, 16), EIGHT(d, 24) : "r"(a), "l"(b));                                         \
      asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");       \
    }                                                                                                        \
    finish(d, 2.0 * rounds * 16 * 64 * 64 * depth / 128, result);                                            \
  }

TENSOR_KERNEL(peak_tf32, 8, "tf32", "")
TENSOR_KERNEL(peak_half, 16, "bf16", ", 0")

#elif __CUDA_ARCH__ >= 800

#define TENSOR_KERNEL(name, depth, type)                                             \
  extern "C" __global__ void name(int rounds, double* result) {                      \
    const u32 a = rounds >> 30;                                                      \
    float d[32];                                                                     \
    for (int i = 0; i < 32; ++i) d[i] = float(i);                                    \
    for (int round = 0; round < rounds; ++round) {                                   \
      _Pragma("unroll") for (int i = 0; i < 32; i += 4) asm volatile(                \
          "mma.sync.aligned.m16n8k" #depth ".row.col.f32." type "." type             \
          ".f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};" : "+f"(d[i]), \
          "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]) : "r"(a));                  \
    }                                                                                \
    finish(d, 2.0 * rounds * 8 * 16 * 8 * depth / 32, result);                       \
  }

TENSOR_KERNEL(peak_tf32, 8, "tf32")
TENSOR_KERNEL(peak_half, 16, "bf16")

#else

extern "C" __global__ void peak_tf32(int rounds, double* result) {
  fused_multiply_adds<float>(rounds, result);
}
extern "C" __global__ void peak_half(int rounds, double* result) {
  fused_multiply_adds<float>(rounds, result);
}

#endif
