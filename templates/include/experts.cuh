// The tiles of a product whose rows are grouped by expert. Include vectors.cuh first.

// Some rows of one expert, and the number of a tile of columns.
struct alignas(16) ExpertTile {
  int expert, first_row, rows, column;
};

// Numbers the tiles of all experts, with `Columns` of them across. A group is cut into as few tiles of up to
// `Rows` rows as hold it, and these share its grains of `Grain` rows evenly.
template <int Experts, int Rows, int Grain, int Columns, int Band>
class ExpertTiles {
 public:
  // `table` is 2 * Experts + 2 ints of shared memory. Every thread of the block constructs one, and a barrier
  // must follow. An offset counts as no less than those before it, and as no more than `rows`.
  template <class Offsets>
  WS_INLINE ExpertTiles(int* table, const Offsets& offsets, int rows)
      : starts_(table), tiles_before_(table + Experts + 1) {
    if (threadIdx.x >= 32) return;
    constexpr int each = (Experts + 31) / 32;
    const int first = threadIdx.x * each;
    int ends[each], end = 0;
#pragma unroll
    for (int i = 0; i < each; ++i)
      ends[i] = end = max(end, min(int(offsets(min(first + i, Experts - 1))), rows));
    end = of_earlier_lanes(end, [](int a, int b) { return max(a, b); });

    int counts[each], count = 0;
#pragma unroll
    for (int i = 0; i < each; ++i) {
      ends[i] = max(ends[i], end);
      counts[i] = count += (u32(ends[i] - end) + Rows - 1) / Rows;
      end = ends[i];
    }
    count = of_earlier_lanes(count, [](int a, int b) { return a + b; });

    if (first == 0) starts_[0] = tiles_before_[0] = 0;
#pragma unroll
    for (int i = 0; i < each; ++i) {
      if (first + i >= Experts) break;
      starts_[first + i + 1] = ends[i];
      tiles_before_[first + i + 1] = count + counts[i];
    }
  }

  WS_INLINE int count() const { return tiles_before_[Experts] * Columns; }
  WS_INLINE int used_rows() const { return starts_[Experts]; }

  // An expert's tiles follow each other in the order of `grouped_tile<Band>`.
  WS_INLINE ExpertTile at(int index) const {
    const int expert = expert_of(u32(index) / Columns);
    const int start = starts_[expert], end = starts_[expert + 1],
              down = tiles_before_[expert + 1] - tiles_before_[expert];
    const int2 place = grouped_tile<Band>(index - tiles_before_[expert] * Columns, down, Columns);
    const u32 grains = (u32(end - start) + Grain - 1) / Grain;
    const int share = Grain == Rows ? 1 : grains / down, spare = grains - share * down;
    const int first_row = start + (place.x * share + min(place.x, spare)) * Grain;
    return {expert, first_row, min((share + (place.x < spare)) * Grain, end - first_row), place.y};
  }

 private:
  // Combines the values of the lanes before this one. The first lane gets 0.
  template <class Combine>
  static WS_INLINE int of_earlier_lanes(int value, Combine combine) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      const int earlier = __shfl_up_sync(~0u, value, distance);
      if (threadIdx.x >= distance) value = combine(value, earlier);
    }
    value = __shfl_up_sync(~0u, value, 1);
    return threadIdx.x == 0 ? 0 : value;
  }

  // The last expert that starts no later than this row of tiles, which passes over the empty ones.
  WS_INLINE int expert_of(int tile_row) const {
    int expert = 0;
#pragma unroll
    for (int step = 512; step > 0; step /= 2) {
      if (step < Experts && tiles_before_[min(expert + step, Experts)] <= tile_row) expert += step;
    }
    return expert;
  }

  int *starts_, *tiles_before_;
};

// Fills each output with zeros, from `first_row` on. `threads` threads of each block share the work, and
// `thread` counts them.
template <class Hooks>
WS_INLINE void clear_rows(Hooks hooks, int first_row, int thread, int threads) {
  hooks.each_epilogue([&](const auto& y, auto, auto) {
    const int run = y.aligned() ? 16 / sizeof(*y.data()) : 1;
    const long long own = first_row * y.stride(0) + (1LL * blockIdx.x * threads + thread) * run;
#pragma unroll 1
    for (long long i = own; i < y.size(); i += 1LL * gridDim.x * threads * run) {
      if (y.aligned())
        reinterpret_cast<uint4&>(y.data()[i]) = uint4{};
      else
        y.data()[i] = 0;
    }
  });
}

// Calls `write(y, hook)` for each output, where `hook(m, n, sum, other)` is its epilogue for this expert.
template <class Hooks, class Write>
WS_INLINE void each_output_of(Hooks hooks, int expert, Write write) {
  hooks.each_epilogue([&](const auto& y, auto hook, auto) {
    write(y, [&](int m, int n, float sum, float other) { return hook(expert, m, n, sum, other); });
  });
}

// A tensor or a view, cut off at row `end`.
template <class Matrix>
WS_INLINE Matrix rows_before(Matrix matrix, int end) {
  matrix.extents[0] = end;
  return matrix;
}
