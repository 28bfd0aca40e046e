// A tile of y whose sum along K is split over warps and blocks, which hold their parts as sums of yᵀ. Include
// epilogues.cuh and decode.cuh first.

// Where a tile of `Columns` rows of w lies, for a member's `Pair` and `N`. Unless the columns of a pair are
// neighbours, the second half of a tile holds the partners of the first.
template <int Columns, int Pair, int N>
class PairedColumns {
 public:
  static constexpr int pair = Pair, halves = Pair > 1 ? 2 : 1, width = Columns / halves;
  static constexpr int halves_in_y = Pair == N ? 1 : halves;
  static constexpr bool whole = N % width == 0;  // no tile passes the last column

  // Pairs come in groups, and a tile takes its first half from the first half of one.
  WS_INLINE explicit PairedColumns(u32 tile)
      : first_(halves == 1 || Pair == N ? tile * width : tile * width + tile * width / span * span) {}

  // The row of w for a column of the tile.
  WS_INLINE int at(u32 column) const {
    return first_ + (halves == 1 ? column : column / width * Pair + column % width);
  }

 private:
  static constexpr int span = Pair + !Pair;

  int first_;
};

// `Parts` warps of a block share each sum of `Rows` by `Columns`, and so do `Split` blocks.
template <int Rows, int Columns, int Parts, int Split, int Threads, class Pairs>
class SplitTile {
 public:
  // `room` is [Parts, Rows, Columns + 4] floats of shared memory. The tile starts at row `m` of y, of
  // `all_rows`.
  WS_INLINE SplitTile(float* room, const Pairs& pairs, int m, int all_rows)
      : room_(room), pairs_(pairs), m_(m), items_(min(Rows, all_rows - m) * quads) {}

  // Leaves a warp's part of the 16 columns from `column` on.
  template <int Width>
  WS_INLINE void leave(int part, int column, Sums<Width>& sums) const {
    sums.each([&](int across, int row, float sum) {
      if (Rows >= Width || row < Rows) room_[part * size + row * pitch + column + across] = sum;
    });
  }

  // Adds up the parts in a fixed order, and takes them through the hooks. The whole block must call it. With
  // a split, each block leaves its total in `partials`, which is scratch of [Split, Rows, Columns + 4], and
  // the last to arrive goes on.
  template <class Hooks>
  WS_INLINE void finish(Hooks hooks, float* partials, const Arrivals& arrivals) const {
    const auto own = [&](int part) { return room_ + part * size; };
    const auto output = [&](int item, const Item& sums) { write(hooks, item, sums); };
    __syncthreads();
    if constexpr (Split == 1) {
      add_up<Parts, 1>(0, own, output);
    } else {
      add_up<Parts, 1>(0, own, [&](int item, const Item& sums) {
#pragma unroll
        for (int half = 0; half < Pairs::halves; ++half) {
          float* const to = partials + blockIdx.x % Split * size + offset_of(item, half);
          __stcg(reinterpret_cast<float4*>(to), reinterpret_cast<const float4&>(sums.of[half]));
        }
      });
      if (arrivals.is_last_of(Split))
        add_up<Split, 1>(0, [&](int block) { return partials + block * size; }, output);
    }
  }

  // The same where the blocks are a cluster. Each finishes a share of the tile, from all their rooms.
  template <class Hooks>
  WS_INLINE void finish_in_cluster(Hooks hooks) const {
    meet_cluster<true>();
    add_up<Split * Parts, Split>(
        blockIdx.x % Split, [&](int part) { return room_of(part / Parts) + part % Parts * size; },
        [&](int item, const Item& sums) { write(hooks, item, sums); });
    meet_cluster<false>();  // keeps this block's parts until the others have read them
  }

 private:
  static constexpr int pitch = Columns + 4, size = Rows * pitch, quads = Pairs::width / 4;

  // Four neighbouring sums in each half of the tile.
  struct Item {
    Vector<float, 4> of[Pairs::halves];
  };

  static WS_INLINE int offset_of(u32 item, int half) {
    return item / quads * pitch + half * Pairs::width + item % quads * 4;
  }

  // Calls `use` with the total over `Count` arrays, for this thread's items in one of `Shares` shares.
  template <int Count, int Shares, class ArrayAt, class Use>
  WS_INLINE void add_up(int share, ArrayAt array_at, Use use) const {
    constexpr int each = (Rows * quads - 1) / Shares + 1, turns = (each - 1) / Threads + 1;
    constexpr int most = 15 / (Count * Pairs::halves) + 1, together = turns < most ? turns : most;
    const int end = min(items_, (share + 1) * each);
#pragma unroll 1
    for (int first = share * each + threadIdx.x; first < end; first += together * Threads) {
      // Turns beyond the end repeat the last item. With no branch, the loads of all turns go out together.
      Item totals[together] = {};
#pragma unroll
      for (int i = 0; i < together * Pairs::halves * Count; ++i) {
        const int turn = i / Count / Pairs::halves, half = i / Count % Pairs::halves;
        const auto four = load<4>(array_at(i % Count)[offset_of(min(first + turn * Threads, end - 1), half)]);
        for (int j = 0; j < 4; ++j) totals[turn].of[half].at[j] += four.at[j];
      }
#pragma unroll
      for (int turn = 0; turn < together; ++turn) use(min(first + turn * Threads, end - 1), totals[turn]);
    }
  }

  template <class Hooks>
  WS_INLINE void write(Hooks& hooks, u32 item, const Item& sums) const {
    hooks.each_epilogue([&](const auto& y, auto hook, auto) {
#pragma unroll
      for (int half = 0; half < Pairs::halves_in_y; ++half) {
        const int m = m_ + item / quads, n = pairs_.at(half * Pairs::width) + item % quads * 4;
        if (!Pairs::whole && n >= y.extent(1)) return;
        Vector<typename ws::Plain<decltype(y)>::Element, 4> values;
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const float other =
              Pairs::pair == 0 ? 0 : sums.of[Pairs::halves - 1 - half].at[j ^ (Pairs::pair == 1)];
          values.at[j] = hook(m, n + j, sums.of[half].at[j], other);
        }
        store(y(m, n), values);
      }
    });
  }

#ifdef WS_EMULATED
  template <bool Publishes>
  static WS_INLINE void meet_cluster() {
    WS_ASK(cluster_barrier)();
  }
  WS_INLINE const float* room_of(int rank) const {
    return static_cast<float*>(WS_ASK(shared_pointer)(__cvta_generic_to_shared(room_), rank));
  }
#else
  // To publish its writes, a thread must wait for all of them, those to y too.
  template <bool Publishes>
  static WS_INLINE void meet_cluster() {
    if constexpr (Publishes)
      asm volatile("barrier.cluster.arrive.release;\nbarrier.cluster.wait;" ::: "memory");
    else
      asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
  }
  WS_INLINE const float* room_of(int rank) const {
    const float* remote;
    asm("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(room_), "r"(rank));
    return remote;
  }
#endif

  float* room_;
  Pairs pairs_;
  int m_, items_;
};
