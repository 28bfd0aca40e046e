// Products in which the weights take the wide side of mma.sync, and a few rows of x its narrow side. Include
// vectors.cuh and ampere.cuh first.

// 8 rows by 64 bytes of x, as the right operands of two products.
template <class Element>
struct NarrowOperand {
  u32 words[4];

  // From (row, column) of a tile of `Rows` rows. A tile of fewer than 8 repeats them.
  template <int Rows, class Shared>
  static WS_INLINE NarrowOperand read(const Shared& tile, int stage, int row, int column) {
    constexpr int run = 16 / sizeof(Element);
    NarrowOperand loaded;
    load_matrices(loaded.words,
                  &tile(stage, row + threadIdx.x % 8 % Rows, column + threadIdx.x % 32 / 8 * run));
    return loaded;
  }

  // Multiplies by `factors`, element by element, and returns what the rounding lost.
  WS_INLINE NarrowOperand scale_by(const NarrowOperand& factors) {
    constexpr u32 signs = 0x8000'8000;
    NarrowOperand lost;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 rounded = multiply_add(words[i], factors.words[i], signs);
      lost.words[i] = multiply_add(words[i], factors.words[i], rounded ^ signs);
      words[i] = rounded;
    }
    return lost;
  }

 private:
  // a·b + c for two elements at once, with one rounding.
  static WS_INLINE u32 multiply_add(u32 a, u32 b, u32 c) {
#ifdef WS_EMULATED
    const auto half = [](u32 word, int which) {
      return float(__builtin_bit_cast(Element, u16(word >> 16 * which)));
    };
    return pack<Element>(fmaf(half(a, 0), half(b, 0), half(c, 0)), fmaf(half(a, 1), half(b, 1), half(c, 1)));
#else
    u32 result;
    if constexpr (same_type<Element, bf16>)
      asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    else
      asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
#endif
  }
};

// `Rows` rows by 64 bytes of the weights, as left operands.
template <int Rows>
struct WideOperand {
  u32 words[Rows / 16][2][4];

  template <class Shared>
  static WS_INLINE WideOperand read(const Shared& tile, int stage, int row, int column) {
    constexpr int half = 32 / sizeof(*tile.data());
    WideOperand loaded;
#pragma unroll
    for (int i = 0; i < Rows / 8; ++i)
      load_a(loaded.words[i / 2][i % 2], tile, stage, row, column + i % 2 * half, i / 2 * 16);
    return loaded;
  }
};

// A warp's sums for `Rows` rows by `Columns` columns of x·wᵀ, and the sums of the squares of those rows of x.
template <class Element, int Rows, int Columns>
class NarrowSums {
 public:
  // Adds to the 8 rows from `row` on.
  WS_INLINE void add(int row, const NarrowOperand<Element>& x, const WideOperand<Columns>& w) {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
#pragma unroll
      for (int j = 0; j < Columns / 16; ++j)
        mma<Element>(sums_[row / 8][j], w.words[j][k], x.words[2 * k], x.words[2 * k + 1]);
    }
  }

  // They are the diagonal of x·xᵀ.
  WS_INLINE void add_squares(int row, const NarrowOperand<Element>& x) {
#pragma unroll
    for (int k = 0; k < 4; k += 2)
      mma<Element>(squares_[row / 8], {x.words[k], 0, x.words[k + 1], 0}, x.words[k], x.words[k + 1]);
  }

  // Calls `visit(row, column, sum)` for each of this thread's sums.
  template <class Visit>
  WS_INLINE void each(Visit visit) const {
#pragma unroll
    for (int i = 0; i < groups * Columns / 4; ++i) {
      const int group = i / (Columns / 4), j = i % (Columns / 4) / 4;
      const int row = 8 * group + threadIdx.x % 4 * 2 + i % 2;
      if (row < Rows) visit(row, 16 * j + threadIdx.x % 32 / 4 + i % 4 / 2 * 8, sums_[group][j][i % 4]);
    }
  }

  // Calls `visit(row, squares)` for each row, in one of the warp's threads.
  template <class Visit>
  WS_INLINE void each_square(Visit visit) const {
    const int row = threadIdx.x % 32 / 4;
    if (row >= Rows || row / 2 != threadIdx.x % 4) return;
#pragma unroll
    for (int group = 0; group < groups; ++group)
      visit(8 * group + row, row % 2 == 0 ? squares_[group][0] : squares_[group][1]);
  }

 private:
  static constexpr int groups = (Rows + 7) / 8;

  float sums_[groups][Columns / 16][4] = {}, squares_[groups][4] = {};
};

// Adds up `Parts` arrays of `Size` floats that lie end to end, in a fixed order, as far as their first `used`
// elements. Both are multiples of 4. All `Threads` threads of the block call it.
template <int Parts, int Size, int Threads, bool ToScratch = false>
WS_INLINE void add_parts(float* to, const float* parts, int used) {
  constexpr int turns = (Size - 1) / (4 * Threads) + 1, together = Parts < 16 ? 16 / Parts : 1;
#pragma unroll together
  for (int turn = 0; turn < turns; ++turn) {
    // Threads beyond the end repeat the last sum. With no branch, the loads of several turns go out together.
    const int i = min(4 * (turn * Threads + int(threadIdx.x)), used - 4);
    float4 total = reinterpret_cast<const float4&>(parts[i]);
#pragma unroll
    for (int part = 1; part < Parts; ++part) {
      const float4 more = reinterpret_cast<const float4&>(parts[part * Size + i]);
      total = {total.x + more.x, total.y + more.y, total.z + more.z, total.w + more.w};
    }
    // A plain store to device memory is compiled as four.
    if constexpr (ToScratch)
      __stcg(reinterpret_cast<float4*>(to + i), total);
    else
      reinterpret_cast<float4&>(to[i]) = total;
  }
}

// A vector or a view of one, as a matrix of one row.
template <class Array>
WS_INLINE auto as_row(const Array& vector) {
  return ws::View<typename Array::Element, 2>{
      &vector(0), {1, vector.extent(0)}, {0, vector.stride(0)}, vector.aligned()};
}
