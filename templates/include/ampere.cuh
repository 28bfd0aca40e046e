// cp.async, ldmatrix and mma.sync, which every GPU from sm_80 on has. Include vectors.cuh first.

// Copies 16 bytes to shared memory, or zeros if `valid` is false. It is complete after `wait_for_copies`.
WS_INLINE void copy_async(void* to, const void* from, bool valid) {
#ifdef WS_EMULATED
  WS_ASK(copy_async)(to, valid ? from : nullptr);
#else
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(u32(__cvta_generic_to_shared(to))),
               "l"(from), "r"(valid ? 16 : 0)
               : "memory");
#endif
}

WS_INLINE void commit_copies() {
#ifdef WS_EMULATED
  WS_ASK(commit)(warpsmith::abi::Queue::copies);
#else
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most `Pending` of this thread's committed groups are in flight.
template <int Pending>
WS_INLINE void wait_for_copies() {
#ifdef WS_EMULATED
  WS_ASK(wait)(warpsmith::abi::Queue::copies, Pending);
#else
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// Hides how a value came about, so that the compiler keeps it and reaches its neighbours by constant offsets.
template <class Value>
WS_INLINE Value opaque(Value value) {
#ifndef WS_EMULATED
  if constexpr (sizeof(Value) == 8)
    asm("" : "+l"(value));
  else
    asm("" : "+r"(value));
#endif
  return value;
}

// &tile(stage, row + down, column), where `down` is a constant multiple of 16. Every layout repeats after 16
// rows, which the compiler cannot see: this way, accesses that differ only in `down` share one address.
template <class T, ws::Layout Kind, int Step, int Pitch, int Stages, int Rows, int Columns>
WS_INLINE T* place_in(const ws::Shared<T, Kind, Step, Pitch, Stages, Rows, Columns>& tile, int stage, int row,
                      int column, int down) {
  static_assert(Rows % 16 == 0 && Columns * sizeof(T) >= 64 && Step * sizeof(T) == 16,
                "a tile's rows are a multiple of 16, of 64 bytes or more, and declared `by` 16 bytes");
#ifdef WS_EMULATED
  return &tile(0, row, column) + (stage * Rows + down) * Pitch;
#else
  const u32 first =
      opaque(u32(__cvta_generic_to_shared(&tile(0, row, column)))) + stage * (Rows * Pitch * sizeof(T));
  return static_cast<T*>(__cvta_shared_to_generic(opaque(first) + u32(down * Pitch * sizeof(T))));
#endif
}

// Starts to copy a `Rows` by `Columns` tile of `from` into `stage` of `to`, with zeros beyond the tensor's
// edges.
template <int Rows, int Columns, int Threads, class Shared, class Element, template <class, int> class Matrix>
WS_INLINE void stage_tile(const Shared& to, int stage, const Matrix<const Element, 2>& from, int row0,
                          int column0, int to_row = 0) {
  static_assert(same_format<Element, typename Shared::Element>,
                "one of the tile and the tensor is bf16, and the other f16");
  constexpr int run = 16 / sizeof(Element), runs = Columns / run, rows_at_once = Threads / runs;
  const int r = threadIdx.x / runs, c = threadIdx.x % runs * run;
  // A copy that is not valid reads nothing, wherever it points.
  const Element* const corner = opaque(&from(row0 + r, column0 + c));
  const int rows_left = opaque(column0 + c < from.extent(1) ? from.extent(0) - row0 - r : 0);
#pragma unroll
  for (int first = 0; first < Rows; first += rows_at_once) {
    if (Rows % rows_at_once != 0 && first + r >= Rows) break;
    auto* const place = place_in(to, stage, first % 16 + r, c, to_row + first / 16 * 16);
    const Element* const source = corner + first * from.stride(0);
    if (from.aligned()) {
      copy_async(place, source, first < rows_left);
    } else {
      Vector<Element, run> values;
#pragma unroll
      for (int i = 0; i < run; ++i)
        values.at[i] =
            first < rows_left && column0 + c + i < from.extent(1) ? source[i * from.stride(1)] : Element(0);
      store(*reinterpret_cast<Element*>(place), values);
    }
  }
}

// Loads four matrices of 8 rows by 16 bytes. Lane i names row i % 8 of matrix i / 8, and gets word i % 4 of
// row i / 4 of each.
WS_INLINE void load_matrices(u32 (&words)[4], const void* row) {
#ifdef WS_EMULATED
  WS_ASK(load_matrices)(words, row, false);
#else
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(u32(__cvta_generic_to_shared(row)))
               : "memory");
#endif
}

// The same for 16-bit elements, with each matrix transposed.
WS_INLINE void load_transposed_matrices(u32 (&words)[4], const void* row) {
#ifdef WS_EMULATED
  WS_ASK(load_matrices)(words, row, true);
#else
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(u32(__cvta_generic_to_shared(row)))
               : "memory");
#endif
}

// The operands of `mma` from 16 rows by 32 bytes of a tile, from `row + down` on: one `a`, or the `b` of two
// tiles of 8 columns.
template <class Shared>
WS_INLINE void load_a(u32 (&a)[4], const Shared& tile, int stage, int row, int column, int down) {
  constexpr int run = 16 / sizeof(*tile.data());
  load_matrices(a, place_in(tile, stage, row + threadIdx.x % 16, column + threadIdx.x % 32 / 16 * run, down));
}

template <class Shared>
WS_INLINE void load_b(u32 (&b)[4], const Shared& tile, int stage, int row, int column, int down) {
  constexpr int run = 16 / sizeof(*tile.data());
  load_matrices(b, place_in(tile, stage, row + threadIdx.x % 32 / 16 * 8 + threadIdx.x % 8,
                            column + threadIdx.x % 16 / 8 * run, down));
}

// The `b` of two tiles of 8 columns, from a tile whose rows run along the sum.
template <class Shared>
WS_INLINE void load_b_transposed(u32 (&b)[4], const Shared& tile, int stage, int column, int down) {
  load_transposed_matrices(b,
                           place_in(tile, stage, threadIdx.x % 16, column + threadIdx.x % 32 / 16 * 8, down));
}

#ifdef WS_EMULATED
#define WS_MMA(factors, shape_and_types) WS_ASK(mma)(warpsmith::abi::Factors::factors, d, a, b0, b1)
#else
#define WS_MMA(factors, shape_and_types)                                          \
  asm volatile("mma.sync.aligned." shape_and_types                                \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                   \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
#endif

// d += a·bᵀ for a warp's 16 by 8 tile. Lane i holds rows i / 4 (d[0], d[1]) and i / 4 + 8, at columns 2 (i %
// 4) and the next.
WS_INLINE void mma_bf16(float (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  WS_MMA(bf16, "m16n8k16.row.col.f32.bf16.bf16.f32");
}
WS_INLINE void mma_tf32(float (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  WS_MMA(tf32, "m16n8k8.row.col.f32.tf32.tf32.f32");
}

template <class Element>
WS_INLINE void mma(float (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  static_assert(same_type<Element, bf16> || same_type<Element, f16>, "mma takes bf16 or f16");
  if constexpr (same_type<Element, bf16>) return mma_bf16(d, a, b0, b1);
  WS_MMA(f16, "m16n8k16.row.col.f32.f16.f16.f32");
}

template <class Element>
constexpr bool is_fp8 = same_type<Element, e4m3> || same_type<Element, e5m2>;

// Each of the two types is e4m3 or e5m2. It needs sm_89.
template <class Left, class Right>
WS_INLINE void mma_fp8(float (&d)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  static_assert(is_fp8<Left> && is_fp8<Right>, "mma_fp8 takes e4m3 or e5m2");
  if constexpr (same_type<Left, e4m3> && same_type<Right, e4m3>)
    WS_MMA(e4m3, "m16n8k32.row.col.f32.e4m3.e4m3.f32");
  else if constexpr (same_type<Left, e4m3>)
    WS_MMA(e4m3_e5m2, "m16n8k32.row.col.f32.e4m3.e5m2.f32");
  else if constexpr (same_type<Right, e4m3>)
    WS_MMA(e5m2_e4m3, "m16n8k32.row.col.f32.e5m2.e4m3.f32");
  else
    WS_MMA(e5m2, "m16n8k32.row.col.f32.e5m2.e5m2.f32");
}

// Runs `multiply(stage)` for each of `steps`, with `fetch(stage, step)` that many stages less one ahead of
// it.
template <int Stages, class Fetch, class Multiply>
WS_INLINE void run_stages(int steps, Fetch fetch, Multiply multiply) {
#pragma unroll
  for (int step = 0; step < Stages - 1; ++step) {
    if (step < steps) fetch(step, step);
    commit_copies();
  }
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    wait_for_copies<Stages - 2>();
    __syncthreads();
    if (step + Stages - 1 < steps) fetch((step + Stages - 1) % Stages, step + Stages - 1);
    commit_copies();
    multiply(step % Stages);
  }
}

// Writes a warp's sums, from y(m, n) on.
template <class Element, int Down, int Across>
WS_INLINE void store_sums(const ws::Tensor<Element, 2>& y, int m, int n,
                          const float (&sums)[Down][Across][4]) {
#pragma unroll
  for (int i = 0; i < 2 * Down; ++i) {
#pragma unroll
    for (int j = 0; j < Across; ++j) {
      store_pair(y, m + 8 * i + threadIdx.x % 32 / 4, n + 8 * j + threadIdx.x % 4 * 2,
                 sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
    }
  }
}
