// What a GEMM can do to its sums before it stores them. Include vectors.cuh first.
// Each takes a warp's sums for 16 rows from `m` on, laid out as mma.sync and wgmma leave them.

// The row and column of a thread's sum `i`, from the tile's corner.
WS_INLINE int row_of_sum(int i) { return threadIdx.x % 32 / 4 + i % 4 / 2 * 8; }
WS_INLINE int column_of_sum(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

// Two neighbours. Beyond the tensor's edges it gives others, for sums that are never stored.
template <class Element>
WS_INLINE Vector<Element, 2> pair_near(const ws::Tensor<const Element, 2>& from, int m, int n) {
  const int columns = from.extent(1), row = min(m, from.extent(0) - 1);
  if (columns % 2 == 0) return load<2>(from(row, min(n, columns - 2)));
  return {{from(row, min(n, columns - 1)), from(row, min(n + 1, columns - 1))}};
}

// Brings a warp's 16 rows of `Columns` into L2, for an epilogue that comes much later.
template <int Columns, class Element>
WS_INLINE void prefetch_rows(const ws::Tensor<const Element, 2>& from, int m, int n) {
#ifndef WS_EMULATED
  constexpr int line = 128 / sizeof(Element);
  const int row = m + threadIdx.x % 16;
  for (int column = n + threadIdx.x % 32 / 16 * line; column < n + Columns; column += 2 * line) {
    if (from.has(row, column)) asm volatile("prefetch.global.L2 [%0];" ::"l"(&from(row, column)));
  }
#endif
}

template <int Count, class Element>
WS_INLINE void add_residual(float* sums, const ws::Tensor<const Element, 2>& residual, int m, int n) {
#pragma unroll
  for (int i = 0; i < Count; i += 2) {
    const auto pair = pair_near(residual, m + row_of_sum(i), n + column_of_sum(i));
    sums[i] += pair.at[0];
    sums[i + 1] += pair.at[1];
  }
}

// The first `Count` sums are gates, and become silu(gate) times the sum that lies `Count` further on.
template <int Count>
WS_INLINE void apply_gates(float* sums) {
#pragma unroll
  for (int i = 0; i < Count; ++i) sums[i] = silu(sums[i]) * sums[Count + i];
}

// Turns each of the first `Count` sums and the one that lies `Count` further on, by the angles from column `first` on.
// So do `Heads` such groups, one after the other.
template <int Count, int Heads>
WS_INLINE void rotate(float* sums, const ws::Tensor<const f32, 2>& cosines, const ws::Tensor<const f32, 2>& sines, int m, int first) {
#pragma unroll
  for (int i = 0; i < Count; i += 2) {
    const auto c = pair_near(cosines, m + row_of_sum(i), first + column_of_sum(i));
    const auto s = pair_near(sines, m + row_of_sum(i), first + column_of_sum(i));
#pragma unroll
    for (int j = 0; j < 2 * Heads; ++j) {
      float &a = sums[j / 2 * 2 * Count + i + j % 2], &b = sums[j / 2 * 2 * Count + Count + i + j % 2];
      const float turned = a * c.at[j % 2] - b * s.at[j % 2];
      b = b * c.at[j % 2] + a * s.at[j % 2];
      a = turned;
    }
  }
}

template <int Count, class Element>
WS_INLINE void store_rows(const ws::Tensor<Element, 2>& y, int m, int n, const float* sums) {
#pragma unroll
  for (int i = 0; i < Count; i += 2) store_pair(y, m + row_of_sum(i), n + column_of_sum(i), sums[i], sums[i + 1]);
}
