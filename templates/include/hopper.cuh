// Hopper's instructions behind names: barriers in shared memory, TMA, clusters and wgmma. They need sm_90a.
// Include vectors.cuh first.

WS_INLINE u32 shared_address(const void* pointer) { return u32(__cvta_generic_to_shared(pointer)); }

WS_INLINE int rank_in_cluster() {
  int rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// The warpgroup's number, as a value that the compiler knows to be the same across a warp.
WS_INLINE int warpgroup() { return __shfl_sync(~0u, threadIdx.x / 128, 0); }

// Moves registers from the producer's warpgroup to those of the consumers. The launch needs `resident 1`.
template <int Consumers>
WS_INLINE void give_up_registers() {
  if constexpr (Consumers > 1)
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Consumers == 2 ? 40 : 32));
}

template <int Consumers>
WS_INLINE void take_registers() {
  if constexpr (Consumers > 1)
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Consumers == 2 ? 232 : 160));
}

// A ring of stages between a producer thread and the consumer warps of every block in a cluster. Each side
// has its own Ring over the same 2 * Stages barriers.
template <int Stages, int ClusterSize>
class Ring {
 public:
  // Every thread of the cluster must construct one.
  WS_INLINE Ring(u64* barriers, int consumer_warps) : barriers_(shared_address(barriers)) {
    if (threadIdx.x == 0) {
      for (int stage = 0; stage < Stages; ++stage) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full(stage)) : "memory");
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(empty(stage)),
                     "r"(consumer_warps * ClusterSize)
                     : "memory");
      }
      asm volatile("fence.mbarrier_init.release.cluster;\nfence.proxy.async.shared::cta;" ::: "memory");
    }
    __syncthreads();
    if constexpr (ClusterSize > 1)
      asm volatile("barrier.cluster.arrive.relaxed.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
  }

  WS_INLINE int stage() const { return stage_; }

  WS_INLINE void advance() {
    if (++stage_ < Stages) return;
    stage_ = 0;
    phase_ ^= 1;
  }

  // Consumer: passes over stages that are another consumer's.
  WS_INLINE void skip(int steps) {
    phase_ ^= (stage_ + steps) / Stages % 2;
    stage_ = (stage_ + steps) % Stages;
  }

  // Producer: waits until the stage is free, and returns the barrier that `bytes` of loads must complete on.
  WS_INLINE u32 acquire(int bytes) const {
    wait(empty(stage_), phase_ ^ 1);
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full(stage_)), "r"(bytes)
                 : "memory");
    return full(stage_);
  }

  // Producer: keeps this block alive until the others have stopped signalling to it.
  WS_INLINE void drain() {
    for (int i = 0; ClusterSize > 1 && i < Stages; ++i, advance()) wait(empty(stage_), phase_ ^ 1);
  }

  // Consumer: waits until the stage is loaded.
  WS_INLINE void await() const { wait(full(stage_), phase_); }

  // Consumer: this warp is done with the stage before the current one.
  WS_INLINE void release_previous() const {
    const u32 barrier = empty(stage_ == 0 ? Stages - 1 : stage_ - 1), lane = threadIdx.x % 32;
    if (lane >= ClusterSize) return;
    if constexpr (ClusterSize == 1) {
      asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
    } else {
      asm volatile(
          "{\n.reg .b32 remote;\nmapa.shared::cluster.u32 remote, %0, "
          "%1;\nmbarrier.arrive.shared::cluster.b64 _, [remote];\n}" ::"r"(barrier),
          "r"(lane)
          : "memory");
    }
  }

 private:
  WS_INLINE u32 full(int stage) const { return barriers_ + 8 * stage; }
  WS_INLINE u32 empty(int stage) const { return barriers_ + 8 * (Stages + stage); }

  static WS_INLINE void wait(u32 barrier, u32 phase) {
    asm volatile(
        "{\n.reg .pred done;\nagain:\nmbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n@!done bra "
        "again;\n}" ::"r"(barrier),
        "r"(phase)
        : "memory");
  }

  u32 barriers_;
  int stage_ = 0;
  u32 phase_ = 0;
};

// Loads the box at (row, column) into the same place in each of `Copies` blocks, whose ranks are the bits of
// `blocks`.
template <int Copies>
WS_INLINE void tma_load(void* to, const ws::TensorMap& map, int row, int column, u32 barrier, int blocks) {
  if constexpr (Copies == 1) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
        "[%4];" ::"r"(shared_address(to)),
        "l"(&map), "r"(column), "r"(row), "r"(barrier)
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
        "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(to)),
        "l"(&map), "r"(column), "r"(row), "r"(barrier), "h"(short(blocks))
        : "memory");
  }
}

// Loads the box at (i, j, k, l) of a tensor with four extents.
WS_INLINE void tma_load(void* to, const ws::TensorMap& map, int i, int j, int k, int l, u32 barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, "
      "%5}], [%6];" ::"r"(shared_address(to)),
      "l"(&map), "r"(l), "r"(k), "r"(j), "r"(i), "r"(barrier)
      : "memory");
}

// Fetches a descriptor ahead of its first use.
WS_INLINE void prefetch(const ws::TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Stores a box that this warp has just written. What lies beyond the tensor is dropped.
WS_INLINE void tma_store(const ws::TensorMap& map, int row, int column, const void* from) {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncwarp();
  if (threadIdx.x % 32 != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], "
      "[%3];\ncp.async.bulk.commit_group;" ::"l"(&map),
      "r"(column), "r"(row), "r"(shared_address(from))
      : "memory");
}

WS_INLINE void tma_store(const ws::TensorMap& map, int i, int j, int k, int l, const void* from) {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncwarp();
  if (threadIdx.x % 32 != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], "
      "[%5];\ncp.async.bulk.commit_group;" ::"l"(&map),
      "r"(l), "r"(k), "r"(j), "r"(i), "r"(shared_address(from))
      : "memory");
}

// Waits until all but the last `Pending` of this warp's stores have read their boxes.
template <int Pending>
WS_INLINE void wait_for_stores() {
  if (threadIdx.x % 32 == 0) asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
  __syncwarp();
}

// Writes 16 by 16 sums as bf16 or f16. Lane i names the start of row i % 16, or its middle if i >= 16.
template <class Element = bf16>
WS_INLINE void store_matrices(void* row, const float* sums) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
               "r"(pack<Element>(sums[0], sums[1])), "r"(pack<Element>(sums[2], sums[3])),
               "r"(pack<Element>(sums[4], sums[5])), "r"(pack<Element>(sums[6], sums[7]))
               : "memory");
}

// The output tiles of one block in a cluster of `Down` by `Across` blocks. Blocks in a row share their rows
// of x, and those in a column their rows of w, so each loads a part and sends it to the others.
template <int TileM, int TileN, int Down, int Across, int Group>
class ClusterTiles {
 public:
  WS_INLINE ClusterTiles(int m, int n)
      : rows_((m - 1) / (TileM * Down) + 1),
        columns_((n - 1) / (TileN * Across) + 1),
        down_(Down == 1 ? 0 : rank_in_cluster() % Down),
        across_(Across == 1 ? 0 : rank_in_cluster() / Down) {}

  // Calls `work` with the first row and column of each tile.
  template <class Work>
  WS_INLINE void for_each(Work work) const {
    for (int index = blockIdx.x / (Down * Across); index < rows_ * columns_;
         index += gridDim.x / (Down * Across)) {
      const int2 tile = grouped_tile<Group>(index, rows_, columns_);
      work((tile.x * Down + down_) * TileM, (tile.y * Across + across_) * TileN);
    }
  }

  // `a` and `b` are a stage's tiles, with rows of 128 bytes. The maps' boxes have TileM / Across and TileN /
  // Down rows.
  template <class Element>
  WS_INLINE void load(Element* a, const ws::TensorMap& x, int m, Element* b, const ws::TensorMap& w, int n,
                      int k, u32 barrier) const {
    constexpr int row = 128 / sizeof(Element), whole_row = ((1 << Down * Across) - 1) / ((1 << Down) - 1);
    const int m_part = across_ * (TileM / Across), n_part = down_ * (TileN / Down);
    tma_load<Across>(a + m_part * row, x, m + m_part, k, barrier, whole_row << down_);
    tma_load<Down>(b + n_part * row, w, n + n_part, k, barrier, ((1 << Down) - 1) << across_ * Down);
  }

  // The same, where the second half of `b` comes from `distance` rows below the first. The box of w is one
  // half.
  template <class Element>
  WS_INLINE void load_halves(Element* a, const ws::TensorMap& x, int m, Element* b, const ws::TensorMap& w,
                             int n, int distance, int k, u32 barrier) const {
    static_assert(Down <= 2);
    constexpr int half = TileN / 2;
    load(a, x, m, b, w, n + down_ * (distance - half), k, barrier);
    if constexpr (Down == 1) tma_load<1>(b + half * (128 / sizeof(Element)), w, n + distance, k, barrier, 0);
  }

 private:
  int rows_, columns_, down_, across_;
};

// Describes to wgmma a tile whose rows are 128 bytes under `swizzle 128`. Adding 2 moves it 32 bytes along
// the rows.
WS_INLINE u64 describe_tile(const void* first) {
  constexpr u64 bytes_per_eight_rows = 1024, swizzle_128 = 1;
  return (shared_address(first) >> 4 & 0x3fff) | 1ull << 16 | bytes_per_eight_rows >> 4 << 32 |
         swizzle_128 << 62;
}

// The same for a `b` whose rows run along the sum, in slabs of 64 columns that lie `slab_bytes` apart. Adding
// 128 moves it down 16 rows.
WS_INLINE u64 describe_transposed_tile(const void* first, u64 slab_bytes) {
  return describe_tile(first) & ~(1ull << 16) | slab_bytes >> 4 << 16;
}

struct Bf16 {};
struct F16 {};
struct Tf32 {};

// wgmma(math, d, a, b, add): d = a·bᵀ, plus d if `add`, for a warpgroup's 64 rows and 32 bytes of depth. Warp
// w holds rows 16 w on, laid out as for mma.sync: d[4 j] to d[4 j + 3] are columns 8 j on.
#define WS_WGMMA_OF(Math, shape_and_types, tail, count, operands, add_operand)         \
  WS_INLINE void wgmma(Math, float(&d)[count], u64 a, u64 b, bool add) {               \
    asm volatile("{\n.reg .pred add;\nsetp.ne.b32 add, " add_operand                   \
                 ", 0;\n"                                                              \
                 "wgmma.mma_async.sync.aligned." shape_and_types " {" WS_NAMES_##count \
                 "}, " operands ", add, 1, 1" tail ";\n}"                              \
                 : WS_SUMS_##count                                                     \
                 : "l"(a), "l"(b), "r"(int(add)));                                     \
  }
#define WS_WGMMA(columns, count, operands, add_operand)                                          \
  WS_WGMMA_OF(Bf16, "m64n" #columns "k16.f32.bf16.bf16", ", 0, 0", count, operands, add_operand) \
  WS_WGMMA_OF(F16, "m64n" #columns "k16.f32.f16.f16", ", 0, 0", count, operands, add_operand)    \
  WS_WGMMA_OF(Tf32, "m64n" #columns "k8.f32.tf32.tf32", "", count, operands, add_operand)

// clang-format off
#define WS_FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define WS_NAMES_4 "%0, %1, %2, %3"
#define WS_NAMES_8 WS_NAMES_4 ", %4, %5, %6, %7"
#define WS_NAMES_12 WS_NAMES_8 ", %8, %9, %10, %11"
#define WS_NAMES_16 WS_NAMES_12 ", %12, %13, %14, %15"
#define WS_NAMES_20 WS_NAMES_16 ", %16, %17, %18, %19"
#define WS_NAMES_24 WS_NAMES_20 ", %20, %21, %22, %23"
#define WS_NAMES_28 WS_NAMES_24 ", %24, %25, %26, %27"
#define WS_NAMES_32 WS_NAMES_28 ", %28, %29, %30, %31"
#define WS_NAMES_36 WS_NAMES_32 ", %32, %33, %34, %35"
#define WS_NAMES_40 WS_NAMES_36 ", %36, %37, %38, %39"
#define WS_NAMES_44 WS_NAMES_40 ", %40, %41, %42, %43"
#define WS_NAMES_48 WS_NAMES_44 ", %44, %45, %46, %47"
#define WS_NAMES_52 WS_NAMES_48 ", %48, %49, %50, %51"
#define WS_NAMES_56 WS_NAMES_52 ", %52, %53, %54, %55"
#define WS_NAMES_60 WS_NAMES_56 ", %56, %57, %58, %59"
#define WS_NAMES_64 WS_NAMES_60 ", %60, %61, %62, %63"
#define WS_NAMES_68 WS_NAMES_64 ", %64, %65, %66, %67"
#define WS_NAMES_72 WS_NAMES_68 ", %68, %69, %70, %71"
#define WS_NAMES_76 WS_NAMES_72 ", %72, %73, %74, %75"
#define WS_NAMES_80 WS_NAMES_76 ", %76, %77, %78, %79"
#define WS_NAMES_84 WS_NAMES_80 ", %80, %81, %82, %83"
#define WS_NAMES_88 WS_NAMES_84 ", %84, %85, %86, %87"
#define WS_NAMES_92 WS_NAMES_88 ", %88, %89, %90, %91"
#define WS_NAMES_96 WS_NAMES_92 ", %92, %93, %94, %95"
#define WS_NAMES_100 WS_NAMES_96 ", %96, %97, %98, %99"
#define WS_NAMES_104 WS_NAMES_100 ", %100, %101, %102, %103"
#define WS_NAMES_108 WS_NAMES_104 ", %104, %105, %106, %107"
#define WS_NAMES_112 WS_NAMES_108 ", %108, %109, %110, %111"
#define WS_NAMES_116 WS_NAMES_112 ", %112, %113, %114, %115"
#define WS_NAMES_120 WS_NAMES_116 ", %116, %117, %118, %119"
#define WS_NAMES_124 WS_NAMES_120 ", %120, %121, %122, %123"
#define WS_NAMES_128 WS_NAMES_124 ", %124, %125, %126, %127"
#define WS_SUMS_4 WS_FOUR(0)
#define WS_SUMS_8 WS_SUMS_4, WS_FOUR(4)
#define WS_SUMS_12 WS_SUMS_8, WS_FOUR(8)
#define WS_SUMS_16 WS_SUMS_12, WS_FOUR(12)
#define WS_SUMS_20 WS_SUMS_16, WS_FOUR(16)
#define WS_SUMS_24 WS_SUMS_20, WS_FOUR(20)
#define WS_SUMS_28 WS_SUMS_24, WS_FOUR(24)
#define WS_SUMS_32 WS_SUMS_28, WS_FOUR(28)
#define WS_SUMS_36 WS_SUMS_32, WS_FOUR(32)
#define WS_SUMS_40 WS_SUMS_36, WS_FOUR(36)
#define WS_SUMS_44 WS_SUMS_40, WS_FOUR(40)
#define WS_SUMS_48 WS_SUMS_44, WS_FOUR(44)
#define WS_SUMS_52 WS_SUMS_48, WS_FOUR(48)
#define WS_SUMS_56 WS_SUMS_52, WS_FOUR(52)
#define WS_SUMS_60 WS_SUMS_56, WS_FOUR(56)
#define WS_SUMS_64 WS_SUMS_60, WS_FOUR(60)
#define WS_SUMS_68 WS_SUMS_64, WS_FOUR(64)
#define WS_SUMS_72 WS_SUMS_68, WS_FOUR(68)
#define WS_SUMS_76 WS_SUMS_72, WS_FOUR(72)
#define WS_SUMS_80 WS_SUMS_76, WS_FOUR(76)
#define WS_SUMS_84 WS_SUMS_80, WS_FOUR(80)
#define WS_SUMS_88 WS_SUMS_84, WS_FOUR(84)
#define WS_SUMS_92 WS_SUMS_88, WS_FOUR(88)
#define WS_SUMS_96 WS_SUMS_92, WS_FOUR(92)
#define WS_SUMS_100 WS_SUMS_96, WS_FOUR(96)
#define WS_SUMS_104 WS_SUMS_100, WS_FOUR(100)
#define WS_SUMS_108 WS_SUMS_104, WS_FOUR(104)
#define WS_SUMS_112 WS_SUMS_108, WS_FOUR(108)
#define WS_SUMS_116 WS_SUMS_112, WS_FOUR(112)
#define WS_SUMS_120 WS_SUMS_116, WS_FOUR(116)
#define WS_SUMS_124 WS_SUMS_120, WS_FOUR(120)
#define WS_SUMS_128 WS_SUMS_124, WS_FOUR(124)
WS_WGMMA(16, 8, "%8, %9", "%10")
WS_WGMMA(24, 12, "%12, %13", "%14")
WS_WGMMA(32, 16, "%16, %17", "%18")
WS_WGMMA(40, 20, "%20, %21", "%22")
WS_WGMMA(48, 24, "%24, %25", "%26")
WS_WGMMA(56, 28, "%28, %29", "%30")
WS_WGMMA(64, 32, "%32, %33", "%34")
WS_WGMMA(72, 36, "%36, %37", "%38")
WS_WGMMA(80, 40, "%40, %41", "%42")
WS_WGMMA(88, 44, "%44, %45", "%46")
WS_WGMMA(96, 48, "%48, %49", "%50")
WS_WGMMA(104, 52, "%52, %53", "%54")
WS_WGMMA(112, 56, "%56, %57", "%58")
WS_WGMMA(120, 60, "%60, %61", "%62")
WS_WGMMA(128, 64, "%64, %65", "%66")
WS_WGMMA(136, 68, "%68, %69", "%70")
WS_WGMMA(144, 72, "%72, %73", "%74")
WS_WGMMA(152, 76, "%76, %77", "%78")
WS_WGMMA(160, 80, "%80, %81", "%82")
WS_WGMMA(168, 84, "%84, %85", "%86")
WS_WGMMA(176, 88, "%88, %89", "%90")
WS_WGMMA(184, 92, "%92, %93", "%94")
WS_WGMMA(192, 96, "%96, %97", "%98")
WS_WGMMA(200, 100, "%100, %101", "%102")
WS_WGMMA(208, 104, "%104, %105", "%106")
WS_WGMMA(216, 108, "%108, %109", "%110")
WS_WGMMA(224, 112, "%112, %113", "%114")
WS_WGMMA(232, 116, "%116, %117", "%118")
WS_WGMMA(240, 120, "%120, %121", "%122")
WS_WGMMA(248, 124, "%124, %125", "%126")
WS_WGMMA(256, 128, "%128, %129", "%130")
// d += a·b in bf16, with `a` in four registers as for mma.sync, and `b` from `describe_transposed_tile`.
#define WS_WGMMA_FROM_REGISTERS(columns, count, operands)                                                  \
  WS_INLINE void wgmma(float(&d)[count], const u32* a, u64 b) {                                            \
    asm volatile("{\n.reg .pred add;\nsetp.eq.b32 add, 0, 0;\nwgmma.mma_async.sync.aligned.m64n" #columns  \
                 "k16.f32.bf16.bf16 {" WS_NAMES_##count "}, " operands ", add, 1, 1, 1;\n}"                \
                 : WS_SUMS_##count : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                  \
  }
WS_WGMMA_FROM_REGISTERS(64, 32, "{%32, %33, %34, %35}, %36")
WS_WGMMA_FROM_REGISTERS(128, 64, "{%64, %65, %66, %67}, %68")
// clang-format on

WS_INLINE void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
WS_INLINE void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most `Pending` committed groups are in flight.
template <int Pending>
WS_INLINE void wait_for_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Runs `multiply(stage, add)` on the ring's next `steps` stages, one group of wgmmas in flight behind the
// other. `add` is false for the first, and `started()` follows the last at once. Call `settle` on the sums
// afterwards.
template <class AnyRing, class Multiply, class Started>
WS_INLINE void consume(AnyRing& ring, int steps, Multiply multiply, Started started) {
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    ring.await();
    begin_wgmmas();
    multiply(ring.stage(), step > 0);
    commit_wgmmas();
    wait_for_wgmmas<1>();
    if (step > 0) ring.release_previous();
  }
  started();
  wait_for_wgmmas<0>();
  ring.release_previous();
}

// Keeps the compiler from reading sums before the wait for the wgmmas that write them.
template <int Count>
WS_INLINE void settle(float (&sums)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

template <int Count>
WS_INLINE void settle(u32 (&words)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+r"(words[i])::"memory");
}

// Lets consumer warpgroups start their products in turn, so that one's other work hides under the next one's.
// None may miss a turn and take a later one.
template <int Consumers>
class Turns {
 public:
  WS_INLINE explicit Turns(int consumer) : own_(consumer) {
    if (own_ == Consumers - 1) pass();
  }
  WS_INLINE void take() const {
    if constexpr (Consumers > 1) asm volatile("bar.sync %0, 256;" ::"r"(1 + own_) : "memory");
  }
  WS_INLINE void pass() const {
    if constexpr (Consumers > 1)
      asm volatile("bar.arrive %0, 256;" ::"r"(1 + (own_ + 1) % Consumers) : "memory");
  }

 private:
  int own_;
};
