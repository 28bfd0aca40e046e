// The scales of a member of gemm_fp8, and the promotion of the tensor cores' short sums to f32. Include
// vectors.cuh, ampere.cuh and epilogues.cuh first.

// The scales of a tile whose corner is row `m` of x and row `n` of w. Its columns from `Width` on come from
// `Distance` rows further down in w. Beyond the edges, the last scale repeats.
template <int Block, int Width, int Distance, class Hooks>
struct Scales {
  const Hooks& hooks;
  int m, n, x_rows, w_rows;

  WS_INLINE float of_row(int row, int span = 0) const {
    return hooks.x_factor(min(m + row, x_rows - 1), span);
  }
  WS_INLINE float of_column(int column, int span = 0) const {
    const u32 row = min(n + (column < Width ? column : column - Width + Distance), w_rows - 1);
    return hooks.w_factor(int(row / (Block > 0 ? Block : 1)), span);
  }
};

// Adds `recent` to the columns of `sums` from `first` on.
template <int Columns, int Count>
WS_INLINE void promote(Sums<Columns>& sums, const Sums<Count>& recent, int first) {
#pragma unroll
  for (int i = 0; i < Count / 2; ++i) sums.at[first / 2 + i] += recent.at[i];
}

// A thread's scales for one step: those of its rows in `Parts` sums that lie `Pitch` rows apart, and one for
// each `Grain` columns.
template <int Parts, int Pitch, int Columns, int Grain>
struct Factors {
  float rows[Parts][2], columns[Columns / Grain];

  template <class AnyScales>
  WS_INLINE void read(const AnyScales& scales, int span) {
#pragma unroll
    for (int i = 0; i < 2 * Parts; ++i)
      rows[i / 2][i % 2] = scales.of_row(i / 2 * Pitch + row_of_sum(2 * i), span);
#pragma unroll
    for (int j = 0; j < Columns / Grain; ++j) columns[j] = scales.of_column(j * Grain, span);
  }

  // `promote`, with these scales.
  template <int Count>
  WS_INLINE void promote(Sums<Columns>& sums, const Sums<Count>& recent, int part, int first) const {
#pragma unroll
    for (int i = 0; i < Count / 2; ++i)
      sums.at[first / 2 + i] += rows[part][i % 4 / 2] * columns[(first + i / 4 * 8) / Grain] * recent.at[i];
  }
};

// The same for sums of yᵀ: `Strips` of 16 rows of w, by `Rows` rows of x.
template <int Strips, int Rows>
struct NarrowFactors {
  float of_w[Strips][2], of_x[Rows / 8][2];

  // The strips start at `column` of the tile.
  template <class AnyScales>
  WS_INLINE void read(const AnyScales& scales, int column, int span) {
#pragma unroll
    for (int i = 0; i < 2 * Strips; ++i)
      of_w[i / 2][i % 2] = scales.of_column(column + i / 2 * 16 + row_of_sum(2 * i), span);
#pragma unroll
    for (int j = 0; j < Rows / 4; ++j)
      of_x[j / 2][j % 2] = scales.of_row(column_of_sum(j / 2 * 4 + j % 2), span);
  }

  WS_INLINE void promote(Sums<Rows> (&sums)[Strips], const Sums<Rows> (&recent)[Strips]) const {
#pragma unroll
    for (int strip = 0; strip < Strips; ++strip) {
#pragma unroll
      for (int i = 0; i < Rows / 2; ++i)
        sums[strip].at[i] += of_w[strip][i % 4 / 2] * of_x[i / 4][i % 2] * recent[strip].at[i];
    }
  }
};

// Stands for `Factors` where the scales come at the end.
struct Unscaled {
  template <int Columns, int Count>
  WS_INLINE void promote(Sums<Columns>& sums, const Sums<Count>& recent, int, int first) const {
    ::promote(sums, recent, first);
  }
};

// What has been promoted so far. With `Packed`, a register holds the upper halves of two totals, and what
// that cuts off stays in the tensor cores' sums, so nothing is lost. The sums must then be added to, not
// replaced.
template <int Columns, bool Packed>
class Totals {
 public:
  WS_INLINE void take(Sums<Columns>& sums) {
    if constexpr (Packed) {
      const u32 half = sixteen_after(sums);
#pragma unroll
      for (int i = 0; i < Columns / 2; i += 2) {
        const float first = sums.at[i] + total(i, half), second = sums.at[i + 1] + total(i + 1, half);
        pairs_[i / 2] = __byte_perm(__float_as_uint(first), __float_as_uint(second), 0x7632);
        sums.at[i] = first - total(i, half);
        sums.at[i + 1] = second - total(i + 1, half);
      }
    } else {
      promote(whole_, sums, 0);
    }
  }

  WS_INLINE void add_to(Sums<Columns>& sums) const {
    const u32 half = sixteen_after(sums);
#pragma unroll
    for (int i = 0; i < Columns / 2; ++i) sums.at[i] += Packed ? total(i, half) : whole_.at[i];
  }

 private:
  // 16, as a shift reads it. With a constant, ptxas unpacks all totals while it waits for the sums, and
  // spills.
  static WS_INLINE u32 sixteen_after(const Sums<Columns>& sums) {
    return opaque(__float_as_uint(sums.at[0]) * 32 + 16);
  }

  // The second of a pair keeps the first as its low bits. Any value near the sum will do, and that saves a
  // mask.
  WS_INLINE float total(int i, u32 half) const {
    return __uint_as_float(i % 2 == 0 ? __funnelshift_l(0, pairs_[i / 2], half) : pairs_[i / 2]);
  }

  u32 pairs_[Columns / 4] = {};
  Sums<Columns> whole_ = {};
};
