// Stream-K (Osama and others, 2023): clusters share tiles along K, where whole tiles would leave SMs idle.
// Include vectors.cuh and hopper.cuh first.

// The steps of K that one cluster takes of one tile.
struct Piece {
  int tile, first_step, end_step;
  bool shared;  // with other clusters, by stream-K
};

// The steps of the first `streamed` tiles lie end to end, and the first `workers` clusters take equal runs of
// them, of one step or more. The other tiles are dealt out whole.
template <int TileM, int TileN, int Down, int Across, int Steps>
class StreamK {
 public:
  WS_INLINE StreamK(int m, int n, int group, int streamed, int workers)
      : rows_((m - 1) / (TileM * Down) + 1),
        columns_((n - 1) / (TileN * Across) + 1),
        group_(group),
        streamed_(streamed),
        workers_(workers) {}

  // Calls `work` with each piece, after the first row and column of its tile. A run is taken from its last
  // tile to its first. So the head of a tile is ready before its tail needs it, and all heads move along K
  // together, as do all tails, which lets them share their operands in L2.
  template <class Work>
  WS_INLINE void for_each(Work work) const {
    const int begin = start_of(worker()), end = start_of(worker() + 1),
              clusters = gridDim.x / (Down * Across);
    const int in_run = end > begin ? (end - 1) / Steps - begin / Steps + 1 : 0;
    const int whole = (rows_ * columns_ - streamed_ - worker() + clusters - 1) / clusters;
    // One counted loop keeps `work` in one copy, and its addresses in uniform registers.
#pragma unroll 1
    for (int i = -in_run; i < whole; ++i) {
      const int tile = i < 0 ? begin / Steps - 1 - i : streamed_ + worker() + i * clusters;
      const int first = i < 0 ? max(begin - tile * Steps, 0) : 0;
      const int last = i < 0 ? min(end - tile * Steps, Steps) : Steps;
      const Piece piece{tile, first, last, last - first < Steps};
      const int2 at = grouped_tile(piece.tile, rows_, columns_, group_);
      work((at.x * Down + rank() % Down) * TileM, (at.y * Across + rank() / Down) * TileN, piece);
    }
  }

  // A warp's part in adding up the pieces of a tile. Make one before the piece's products, which then hide
  // its load. `counters` has one for each streamed tile, block of a cluster and warp, and may hold rubbish.
  // `slots` has a warp's sums for each worker, kind of piece (tail or not), block and warp.
  class Meeting {
   public:
    WS_INLINE Meeting(const StreamK& stream, const Piece& piece, int warp, const ws::Tensor<u64, 3>& counters,
                      const ws::Tensor<f32, 5>& slots)
        : stream_(stream), piece_(piece), warp_(warp), counters_(counters), slots_(slots) {
      if (piece.shared) found_ = peek();
    }

    // Returns true to the one warp that must store the tile, with the sums of all pieces. That is the tail's,
    // unless the others keep it waiting: they may not be resident yet. It then leaves its sums too, and the
    // last to arrive takes over. Either way pieces are added from the tail to the head, so the bits agree.
    template <int Parts, int Count>
    WS_INLINE bool add_up(float (&sums)[Parts][Count]) const {
      if (!piece_.shared) return true;
      const int head = stream_.worker_at(piece_.tile * Steps);
      const int tail = stream_.worker_at(piece_.tile * Steps + Steps - 1);
      int next = tail - 1;
      if (worker() != tail || !await(tail - head)) {
        leave(sums, slot(worker(), tail));
        if (arrive() != tail - head) return false;
#pragma unroll
        for (int i = 0; i < Parts * Count; ++i)
          sums[i / Count][i % Count] = -0.0f;  // adds nothing, even to -0
        next = tail;
      }
      __threadfence();
#pragma unroll 1
      for (; next >= head; --next) add(sums, slot(next, tail));
      // By all lanes: ptxas joins a branch on lane 0 here to the one in wait_for_stores, and the warp stays
      // split.
      __stcg(counter(), 0ull);
      return true;
    }

    // The same for an array of `Sums`.
    template <class Part, int Parts>
      requires requires(Part part) { part.at; }
    WS_INLINE bool add_up(Part (&sums)[Parts]) const {
      return add_up(reinterpret_cast<decltype(Part::at)(&)[Parts]>(sums));
    }

   private:
    // Clearing the counters would take a launch of its own. Instead, one that lacks this mark in its upper 56
    // bits counts as zero, and whoever stores the tile takes the mark off.
    static constexpr u64 mark = 0x7ff5'c3a9'e61d'4b00;

    WS_INLINE u64* counter() const { return &counters_(piece_.tile, rank(), warp_); }
    WS_INLINE u64 peek() const { return *static_cast<volatile u64*>(counter()); }

    WS_INLINE float4* slot(int worker, int tail) const {
      return reinterpret_cast<float4*>(&slots_(worker == tail, worker, rank(), warp_, 0)) + threadIdx.x % 32;
    }

    WS_INLINE bool await(int others) const {
      constexpr int patience = 64;  // in trips to L2
      u64 seen = found_;
#pragma unroll 1
      for (int trip = 0; trip < patience; ++trip, seen = peek()) {
        if (__all_sync(~0u, seen == mark + others)) return true;
      }
      return false;
    }

    // Returns how many came before.
    WS_INLINE int arrive() const {
      const bool first_lane = threadIdx.x % 32 == 0;
      if (first_lane && found_ >> 8 != mark >> 8) atomicCAS(counter(), found_, mark);
      __threadfence();
      __syncwarp();
      const int before = __shfl_sync(~0u, first_lane ? int(atomicAdd(counter(), 1ull) - mark) : 0, 0);
      __syncwarp();
      return before;
    }

    template <int Parts, int Count>
    static WS_INLINE void leave(const float (&sums)[Parts][Count], float4* to) {
#pragma unroll
      for (int i = 0; i < Parts * Count; i += 4) {
        const float* own = &sums[i / Count][i % Count];
        __stcg(to + 8 * i, float4{own[0], own[1], own[2], own[3]});
      }
    }

    template <int Parts, int Count>
    static WS_INLINE void add(float (&sums)[Parts][Count], const float4* from) {
#pragma unroll
      for (int i = 0; i < Parts * Count; i += 4) {
        float* own = &sums[i / Count][i % Count];
        const float4 other = __ldcg(from + 8 * i);
        own[0] += other.x;
        own[1] += other.y;
        own[2] += other.z;
        own[3] += other.w;
      }
    }

    const StreamK& stream_;
    Piece piece_;
    int warp_;
    ws::Tensor<u64, 3> counters_;
    ws::Tensor<f32, 5> slots_;
    u64 found_ = 0;
  };

 private:
  static WS_INLINE int worker() { return blockIdx.x / (Down * Across); }
  static WS_INLINE int rank() { return blockIdx.x % (Down * Across); }
  WS_INLINE int start_of(int worker) const {
    return u32(min(worker, workers_) * streamed_ * Steps) / workers_;
  }
  WS_INLINE int worker_at(int step) const { return u32((step + 1) * workers_ - 1) / (streamed_ * Steps); }

  int rows_, columns_, group_, streamed_, workers_;
};

// Stores a warp's sums transposed: their 16 rows are the columns of y from `n` on. The whole warp must call
// it, and the rows of y must have an even length. Those above `first_row`, a multiple of 2, are left out.
template <int Count, class Element>
WS_INLINE void store_columns(const ws::Tensor<Element, 2>& y, int m, int n, const float* sums,
                             int first_row = 0) {
  const int lane = threadIdx.x % 32, odd = lane / 4 % 2;
#pragma unroll
  for (int i = 0; i < Count; i += 4) {
    // Lanes with neighbouring rows trade a pair, so that each has two neighbours in two rows of y.
    const u32 upper = pack<Element>(sums[i], sums[i + 1]), lower = pack<Element>(sums[i + 2], sums[i + 3]);
    const u32 got = __shfl_xor_sync(~0u, odd ? upper : lower, 4);
    const u32 left = odd ? got : upper, right = odd ? lower : got;
    const int row = m + 2 * i + lane % 4 * 2, column = n + lane / 4 + 7 * odd;
    if (row < first_row) continue;
    if (y.has(row, column)) reinterpret_cast<u32&>(y(row, column)) = __byte_perm(left, right, 0x5410);
    if (y.has(row + 1, column)) reinterpret_cast<u32&>(y(row + 1, column)) = __byte_perm(left, right, 0x7632);
  }
}
