// What a GEMM can do to its sums before it stores them. Include vectors.cuh and ampere.cuh first.
// Each takes a warp's sums for 16 rows from `m` on, laid out as mma.sync and wgmma leave them.

// The row and column of a thread's sum `i`, from the tile's corner.
WS_INLINE int row_of_sum(int i) { return threadIdx.x % 32 / 4 + i % 4 / 2 * 8; }
WS_INLINE int column_of_sum(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

// A warp's 16 rows of sums, of which each thread holds some.
template <int Columns>
struct Sums {
  float at[Columns / 2];

  // Calls `visit(row, column, sum)` for each of this thread's, which it may change.
  template <class Visit>
  WS_INLINE void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < Columns / 2; ++i) visit(row_of_sum(i), column_of_sum(i), at[i]);
  }

  // The 8 columns from `column` on, as `mma` takes them.
  WS_INLINE float (&tile(int column))[4] { return reinterpret_cast<float(&)[4]>(at[column / 2]); }
};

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
  for (int i = 0; i < Count; ++i) {
    if (residual.has(m + row_of_sum(i), n + column_of_sum(i)))
      sums[i] += residual(m + row_of_sum(i), n + column_of_sum(i));
  }
}

// The same with wide loads, all issued at once, for rows that are multiples of 16 bytes. The values reach the
// layout of the sums through a box of 16 by 64 in shared memory.
template <int Columns>
class StagedResidual {
 public:
  WS_INLINE StagedResidual(const ws::Tensor<const bf16, 2>& residual, int m, int n) {
#pragma unroll
    for (int i = 0; i < Columns / 16; ++i) {
      const int row = m + i % 4 * 4 + threadIdx.x % 32 / 8, column = n + i / 4 * 64 + threadIdx.x % 8 * 8;
      held_[i] =
          residual.has(row, column) ? *reinterpret_cast<const uint4*>(&residual(row, column)) : uint4{};
    }
  }

  // Adds columns `first` to `first + 63` to their sums.
  template <class Boxes>
  WS_INLINE void add(float* sums, int first, const Boxes& boxes, int box) const {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      reinterpret_cast<uint4&>(boxes(box, 4 * i + lane / 8, lane % 8 * 8)) = held_[first / 16 + i];
    __syncwarp();
#pragma unroll
    for (int j = 0; j < 64; j += 16) {
      u32 words[4];
      load_matrices(words, &boxes(box, lane % 16, j + lane / 16 * 8));
#pragma unroll
      for (int i = 0; i < 8; ++i)
        sums[(first + j) / 2 + i] += __uint_as_float(i % 2 ? words[i / 2] & ~0xffffu : words[i / 2] << 16);
    }
    __syncwarp();
  }

 private:
  uint4 held_[Columns / 16];
};

// The first `Count` sums are gates, and become silu(gate) times the sum that lies `Count` further on.
template <int Count>
WS_INLINE void apply_gates(float* sums) {
#pragma unroll
  for (int i = 0; i < Count; ++i) sums[i] = silu(sums[i]) * sums[Count + i];
}

// Turns each of the first `Count` sums and the one that lies `Count` further on, by the angles from column
// `first` on. So do `Heads` such groups, one after the other.
template <int Count, int Heads>
WS_INLINE void rotate(float* sums, const ws::Tensor<const f32, 2>& cosines,
                      const ws::Tensor<const f32, 2>& sines, int m, int first) {
#pragma unroll
  for (int i = 0; i < Count; i += 2) {
    const int row = min(m + row_of_sum(i), cosines.extent(0) - 1), column = first + column_of_sum(0);
    const auto c = load<2>((&cosines(row, column))[i / 4 * 8]), s = load<2>((&sines(row, column))[i / 4 * 8]);
#pragma unroll
    for (int j = 0; j < 2 * Heads; ++j) {
      float &a = sums[j / 2 * 2 * Count + i + j % 2], &b = sums[j / 2 * 2 * Count + Count + i + j % 2];
      const float turned = a * c.at[j % 2] - b * s.at[j % 2];
      b = b * c.at[j % 2] + a * s.at[j % 2];
      a = turned;
    }
  }
}

// Among the four lanes that share a row, word j of lane i changes places with word i of lane j.
WS_INLINE void transpose_in_quad(u32 (&words)[4]) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int distance = 1 + i / 2, j = i % 2 * (3 - distance);
    const bool upper = threadIdx.x & distance;
    const u32 got = __shfl_xor_sync(~0u, upper ? words[j] : words[j + distance], distance);
    words[j] = upper ? got : words[j];
    words[j + distance] = upper ? words[j + distance] : got;
  }
}

// The whole warp must call it, with an `n` that is a multiple of 8. Where it can, each lane stores 16 bytes.
template <int Count, class Element>
WS_INLINE void store_rows(const ws::Tensor<Element, 2>& y, int m, int n, const float* sums) {
  const bool wide = sizeof(Element) == 2 && y.extent(1) % 8 == 0;
#pragma unroll
  for (int i = 0; i < Count; i += 2) {
    if (!wide || i >= Count / 16 * 16) {
      store_pair(y, m + row_of_sum(i), n + column_of_sum(i), sums[i], sums[i + 1]);
    } else if (i % 16 < 4) {
      u32 words[4];
#pragma unroll
      for (int j = 0; j < 4; ++j) words[j] = pack<Element>(sums[i + 4 * j], sums[i + 4 * j + 1]);
      transpose_in_quad(words);
      const int row = m + row_of_sum(i), column = n + i / 16 * 32 + threadIdx.x % 4 * 8;
      if (y.has(row, column))
        reinterpret_cast<uint4&>(y(row, column)) = {words[0], words[1], words[2], words[3]};
    }
  }
}
