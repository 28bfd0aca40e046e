// Products on wgmma in which the weights take the 64 rows and the rows of x the columns, whose number is then
// free in fine steps. Include operands.cuh first.

// A value that all lanes have, in a form that the compiler knows them to share.
WS_INLINE int same_in_warp(int value) { return __shfl_sync(~0u, value, 0); }

template <int Count>
struct Width {};

// Calls `work(Width<W>())` with the least W that holds `columns`, of the multiples of `Grain` up to `Most`.
template <int Grain, int Most, int Least = Grain, class Work>
WS_INLINE void with_width(int columns, Work work) {
  constexpr int middle = (Least + Most) / Grain / 2 * Grain;
  if constexpr (Least == Most)
    work(Width<Most>());
  else if (columns <= middle)
    with_width<Grain, middle, Least>(columns, work);
  else
    with_width<Grain, Most, middle + Grain>(columns, work);
}

// `multiply` for the first `Used` columns of the sums, which may be more than one wgmma takes. The parts take
// 64 rows of `a` each, `Apart` rows from one to the next.
template <int Depth, int Used, int Apart, int Columns, int Parts, class Element, int Rows>
WS_INLINE void multiply_first(Sums<Columns> (&sums)[Parts], const Operand<Element, Rows>& a,
                              const Operand<Element, Columns>& b, bool add) {
  // Every width must cut the sums at the same place, or ptxas runs the wgmmas one at a time.
  constexpr int cut = Columns <= 256 ? Columns : (Columns + 31) / 32 * 16, head = Used < cut ? Used : cut;
#pragma unroll
  for (int depth = 0; depth < Depth; depth += 16) {
#pragma unroll
    for (int part = 0; part < Parts; ++part) {
      const auto start = [&]<int Count>(int column, Width<Count>) {
        auto& own = reinterpret_cast<float(&)[Count / 2]>(sums[part].at[column / 2]);
        wgmma(math_of<Element>(), own, a.at(depth, Apart * part), b.at(depth, column), add || depth > 0);
      };
      start(0, Width<head>());
      if constexpr (Used > head) start(head, Width<Used - head>());
    }
  }
}

namespace ws::ptx {

// `store_matrices`, with each of the four transposed.
WS_INLINE void store_transposed_matrices(u32 row, uint4 words) {
#ifdef WS_EMULATED
  const int lane = threadIdx.x % 32, source = lane % 4 * 8 + lane / 8,
            halves = lane / 4 % 2 ? 0x7632 : 0x5410;
  const uint4 low = __shfl_sync(~0u, words, source), high = __shfl_sync(~0u, words, source + 4);
  store_matrices(row, __byte_perm(low.x, high.x, halves), __byte_perm(low.y, high.y, halves),
                 __byte_perm(low.z, high.z, halves), __byte_perm(low.w, high.w, halves));
#else
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
               "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
               : "memory");
#endif
}

}  // namespace ws::ptx

// Writes a warpgroup's sums of yᵀ as rows of y. 16-bit elements turn in shared memory, and leave in whole
// lines.
class SwappedStores {
 public:
  // `boxes` is [consumers, 64, 64] of u16 under `swizzle 128`. It uses the named barrier 4 + consumer.
  template <class Boxes>
  WS_INLINE SwappedStores(const Boxes& boxes, int consumer)
      : to_(shared_address(
            &boxes(consumer, thread() % 32 / 16 * 8 + thread() % 8, own_column() + (thread() & 8)))),
        from_(&boxes(consumer, thread() / 8, thread() % 8 * 8)),
        barrier_(4 + consumer) {}

  // Writes `rows` rows by 64 columns from y(m, n) on, whose rows are multiples of 16 bytes. `rows` is at most
  // `Rows`. `value(i, row, column)` gives the element for this thread's sum `i`, and is only asked about
  // places in those rows of y. The whole warpgroup must call it.
  template <int Rows, class Element, class Value>
  WS_INLINE void write(const ws::Tensor<Element, 2>& y, int m, int n, int rows, Value value) {
    const auto column_of = [&](int i) { return n + own_column() + row_of_sum(i); };
    const auto value_of = [&](int i) {
      return value(i, m + min(column_of_sum(i), rows - 1), min(column_of(i), y.extent(1) - 1));
    };
    if constexpr (sizeof(Element) == 2) {
      const int row = thread() / 8, column = n + thread() % 8 * 8;
      const int rows_left = column < y.extent(1) ? rows - row : 0;
      Element* const corner = &y(m + row, column);
      turn<Rows>(
          rows, [&](int i) { return pack<Element>(value_of(i), value_of(i + 1)); },
          [&](int down, uint4 eight) {
            if (down < rows_left) reinterpret_cast<uint4&>(corner[down * y.stride(0)]) = eight;
          });
    } else {
#pragma unroll
      for (int i = 0; i < Rows / 2; ++i) {
        if (column_of_sum(i) < rows && column_of(i) < y.extent(1))
          y(m + column_of_sum(i), column_of(i)) = value_of(i);
      }
    }
  }

 private:
  static WS_INLINE int thread() { return threadIdx.x % 128; }
  static WS_INLINE int own_column() { return thread() / 32 * 16; }

  // Passes `pair(i)` through the box, 32 rows at a time, and calls `take(down, eight)` for each 16 rows.
  template <int Rows, class Pair, class Take>
  WS_INLINE void turn(int rows, Pair pair, Take take) {
#pragma unroll
    for (int first = 0; first < Rows; first += 32) {
      if (first >= rows) break;
#pragma unroll
      for (int down = 0; down < 32 && first + down < Rows; down += 16) {
        const int i = (first + down) / 2;
        ws::ptx::store_transposed_matrices(to_ + (half_ + down) * 128,
                                           {pair(i), pair(i + 2), pair(i + 4), pair(i + 6)});
      }
      // One barrier is enough, as the halves of the box take turns: whoever passes the next has read this
      // one.
      ws::ptx::sync_named_barrier<128>(barrier_);
#pragma unroll
      for (int down = 0; down < 32 && first + down < Rows; down += 16)
        take(first + down, reinterpret_cast<const uint4&>(from_[(half_ + down) * 64]));
      half_ ^= 32;
    }
  }

  u32 to_;
  const u16* from_;
  int barrier_, half_ = 0;
};
