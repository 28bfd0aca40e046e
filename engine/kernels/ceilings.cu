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

// Each thread reads up to four chunks, and then writes up to four, as a kernel for rows would.
extern "C" __global__ void move_memory(const uint4* __restrict__ from, u64 reads, u32 read_steps,
                                       uint4* __restrict__ to, u64 writes, u32 write_steps) {
  const auto place = [](u32 step, u32 steps) {
    return (u64(blockIdx.x) * steps + step) * blockDim.x + threadIdx.x;
  };
  uint4 words[4] = {}, all = {};
#pragma unroll
  for (u32 step = 0; step < 4; ++step) {
    if (step < read_steps && place(step, read_steps) < reads) words[step] = from[place(step, read_steps)];
  }
#pragma unroll
  for (const uint4& each : words) all = {all.x | each.x, all.y | each.y, all.z | each.z, all.w | each.w};
#pragma unroll
  for (u32 step = 0; step < 4; ++step) {
    if (step < write_steps && place(step, write_steps) < writes) to[place(step, write_steps)] = all;
  }
  if ((all.x | all.y | all.z | all.w) == 0x5eed5eedu) *to = all;  // keeps the loads alive
}

// Four e4m3 values for a product of this `depth`, two bf16 or one f32, with random signs and fractions and
// sizes from 1/8 to 2. The tensor cores draw more power on such values than on zeros, and the clock gives
// way.
WS_INLINE u32 random_operands(u32 seed, int depth) {
  seed = (seed ^ seed >> 15) * 0x2c1b3c6du + 0x9e3779b9u;
  seed = (seed ^ seed >> 12) * 0x297a2d39u;
  seed ^= seed >> 15;
  return depth == 32 ? seed & 0x9f9f9f9fu | 0x20202020u : seed & 0x81ff81ffu | 0x3e003e00u;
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
#define THIRTY_TWO(d, i) EIGHT(d, i), EIGHT(d, i + 8), EIGHT(d, i + 16), EIGHT(d, i + 24)
#define TEN(tens)                                                                                           \
  "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens \
  "8,%" #tens "9,"
#define SUMS \
  TEN()      \
  TEN(1)     \
  TEN(2)     \
  TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) "%120,%121,%122,%123,%124,%125,%126,%127"

constexpr int tile_rows = 256 + 2 * 64, row_words = 32, tile_words = tile_rows * row_words;
__device__ __align__(128) u32 in_l2[16][tile_words];

// Operands in shared memory, which are loaded from L2 again and again: 32 KiB for each 128 bytes of K, as
// in a cluster of two blocks with the largest tiles. No GEMM can spare the power that this takes.
class Operands {
 public:
  // The last 16 bytes hold the barrier, and as operands they are only a few more numbers.
  WS_INLINE Operands(u32* tiles, int depth)
      : first_(u32(__cvta_generic_to_shared(tiles))), barrier_(first_ + 4 * tile_words - 16) {
    for (int i = threadIdx.x; i < tile_words; i += blockDim.x)
      in_l2[blockIdx.x % 16][i] = tiles[i] = random_operands(i, depth);
    __syncthreads();
    if (threadIdx.x == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier_) : "memory");
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
  }

  WS_INLINE u64 b() const { return (first_ >> 4 & 0x3fff) | 64ull << 32 | 1ull << 62; }
  WS_INLINE u64 a() const { return b() + (256 + threadIdx.x / 128 * 64) * row_words / 4; }

  WS_INLINE void start_loads(int round) const {
    constexpr int steps = 4, bytes = 32768;
    if (threadIdx.x != 0) return;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier_), "r"(steps * bytes)
                 : "memory");
    for (int step = 0; step < steps; ++step) {
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
              first_),
          "l"(&in_l2[blockIdx.x % 16][(4 * round + step) % 16 * 256]), "r"(bytes), "r"(barrier_)
          : "memory");
    }
  }

  WS_INLINE void await_loads(int round) const {
    if (threadIdx.x != 0) return;
    asm volatile(
        "{\n.reg .pred done;\nagain:\nmbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n@!done bra "
        "again;\n}" ::"r"(barrier_),
        "r"(round % 2)
        : "memory");
  }

 private:
  u32 first_, barrier_;
};

// The main loop of a GEMM: two warpgroups multiply 64 rows each by the same 256 columns.
#define TENSOR_KERNEL(name, depth, type, tail)                                                         \
  extern "C" __global__ void __launch_bounds__(256) name(int rounds, double* result) {                 \
    __shared__ __align__(1024) u32 tiles[tile_words];                                                  \
    const Operands operands(tiles, depth);                                                             \
    float d[128] = {};                                                                                 \
    for (int round = 0; round < rounds; ++round) {                                                     \
      operands.start_loads(round);                                                                     \
      __syncwarp();                                                                                    \
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");                                          \
      _Pragma("unroll") for (int i = 0; i < 16; ++i) asm volatile(                                     \
          "{\n.reg .pred add;\nsetp.ne.b32 add, %130, 0;\n"                                            \
          "wgmma.mma_async.sync.aligned.m64n256k" #depth ".f32." type "." type " {" SUMS               \
          "}, %128, %129, add, 1, 1" tail ";\n}" : THIRTY_TWO(d, 0),                                   \
          THIRTY_TWO(d, 32), THIRTY_TWO(d, 64), THIRTY_TWO(d, 96) : "l"(operands.a() + i % 4 * 2),     \
          "l"(operands.b() + (i + i / 4) % 4 * 2), "r"(i));                                            \
      asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory"); \
      operands.await_loads(round);                                                                     \
    }                                                                                                  \
    finish(d, 2.0 * rounds * 16 * 64 * 256 * depth / 128, result);                                     \
  }

TENSOR_KERNEL(peak_tf32, 8, "tf32", "")
TENSOR_KERNEL(peak_half, 16, "bf16", ", 0, 0")
TENSOR_KERNEL(peak_fp8, 32, "e4m3", "")

#elif __CUDA_ARCH__ >= 800

#define TENSOR_KERNEL(name, depth, type)                                             \
  extern "C" __global__ void name(int rounds, double* result) {                      \
    const u32 a = random_operands(threadIdx.x + rounds, depth);                      \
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
#if __CUDA_ARCH__ >= 890
TENSOR_KERNEL(peak_fp8, 32, "e4m3")
#else
TENSOR_KERNEL(peak_fp8, 16, "bf16")
#endif

#else

extern "C" __global__ void peak_tf32(int rounds, double* result) {
  fused_multiply_adds<float>(rounds, result);
}
extern "C" __global__ void peak_half(int rounds, double* result) {
  fused_multiply_adds<float>(rounds, result);
}
extern "C" __global__ void peak_fp8(int rounds, double* result) {
  fused_multiply_adds<float>(rounds, result);
}

#endif
