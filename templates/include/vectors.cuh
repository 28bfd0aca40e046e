// Wide loads and stores, and reductions over the threads that share a row.

// `Count` neighbours that move in one instruction. Their address must be a multiple of their size.
template <class Element, int Count>
struct alignas(Count * sizeof(Element)) Vector {
  Element at[Count];
};

template <int Bytes>
struct Word;
template <>
struct Word<2> {
  using Type = unsigned short;
};
template <>
struct Word<4> {
  using Type = u32;
};
template <>
struct Word<8> {
  using Type = uint2;
};
template <>
struct Word<16> {
  using Type = uint4;
};

template <int Count, class Element>
WS_INLINE Vector<Element, Count> load(const Element& first) {
  using Bits = typename Word<Count * sizeof(Element)>::Type;
  Vector<Element, Count> values;
  *reinterpret_cast<Bits*>(&values) = *reinterpret_cast<const Bits*>(&first);
  return values;
}

template <int Count, class Element>
WS_INLINE void store(Element& first, const Vector<Element, Count>& values) {
  using Bits = typename Word<Count * sizeof(Element)>::Type;
  *reinterpret_cast<Bits*>(&first) = *reinterpret_cast<const Bits*>(&values);
}

// `Count` neighbours in a row of a tensor or a view, whose length and last index are multiples of `Count`.
// They move in one instruction where they can.
template <int Count, class Array, class... Index>
WS_INLINE auto load_run(const Array& from, Index... index) {
  const auto* const first = &from(index...);
  if constexpr (Count * sizeof(*first) <= 16) {
    if (!requires { from.strides; } || from.aligned()) return load<Count>(*first);
  }
  return [&]<class Element>(const Element*) {
    Vector<Element, Count> values;
#pragma unroll
    for (int i = 0; i < Count; ++i) values.at[i] = first[i * from.stride(Array::rank - 1)];
    return values;
  }(first);
}

// Two bf16 in one register, `low` first in memory.
WS_INLINE u32 pack_bf16(float low, float high) {
#if !defined(WS_EMULATED) && __CUDA_ARCH__ >= 800
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return bf16(low).bits | u32(bf16(high).bits) << 16;
#endif
}

template <class A, class B>
constexpr bool same_type = false;
template <class A>
constexpr bool same_type<A, A> = true;

// False for bf16 and f16, whose bits mean different numbers. An integer type stands for raw bits, and suits
// both.
template <class A, class B>
constexpr bool same_format = !(same_type<const A, const bf16> && same_type<const B, const f16>) &&
                             !(same_type<const A, const f16> && same_type<const B, const bf16>);

// `pack_bf16`, for bf16 or f16.
template <class Element>
WS_INLINE u32 pack(float low, float high) {
  if constexpr (same_type<Element, bf16>) return pack_bf16(low, high);
#if !defined(WS_EMULATED) && __CUDA_ARCH__ >= 800
  u32 pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return f16(low).bits | u32(f16(high).bits) << 16;
#endif
}

// 2 to the power of x, in one instruction. Results below 2^-126 are 0.
WS_INLINE float fast_exp2(float x) {
#ifdef WS_EMULATED
  return exp2f(x);
#else
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

WS_INLINE float silu(float x) { return __fdividef(x, 1 + fast_exp2(-1.44269504f * x)); }

// Writes y(m, n) and y(m, n + 1), as far as they exist. `n` is even.
template <class Element>
WS_INLINE void store_pair(const ws::Tensor<Element, 2>& y, int m, int n, float first, float second) {
  if (!y.has(m, n)) return;
  if (y.extent(1) % 2 == 0) return store<2, Element>(y(m, n), {{Element(first), Element(second)}});
  y(m, n) = first;
  if (y.has(m, n + 1)) y(m, n + 1) = second;
}

struct Sum {
  WS_INLINE float operator()(float a, float b) const { return a + b; }
};

struct Max {
  WS_INLINE float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Combines a value over blockDim.x = `Threads` threads, and gives all of them the result. Every thread of the
// block must call it. `partials` has a float for each warp of this row, which nothing else may be using.
template <int Threads, class Combine>
WS_INLINE float reduce_row(float value, float* partials, Combine combine) {
  static_assert(Threads % 32 == 0 || 32 % Threads == 0,
                "reduce_row takes whole warps, or a power of two below 32");
#pragma unroll
  for (int distance = (Threads < 32 ? Threads : 32) / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(~0u, value, distance));
  }
  if constexpr (Threads > 32) {
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    if constexpr (1024 % Threads == 0) {
      value = reduce_row<Threads / 32>(partials[threadIdx.x % (Threads / 32)], partials, combine);
    } else {
      value = partials[0];
      for (int warp = 1; warp < Threads / 32; ++warp) value = combine(value, partials[warp]);
    }
  }
  return value;
}

// Rounds to the 11 significant bits that TF32 has. The largest numbers are cut instead, so that they stay
// finite.
WS_INLINE float round_to_tf32(float value) {
  return __uint_as_float((__float_as_uint(value) + (fabsf(value) < 0x1.ffcp127f ? 0x1000 : 0)) & ~0x1fffu);
}

// Output tiles in an order that keeps the operands of neighbouring blocks in L2: down `Group` rows of tiles,
// then across.
template <int Group>
WS_INLINE int2 grouped_tile(int index, int tile_rows, int tile_columns) {
  const int first_row = index / (Group * tile_columns) * Group, within = index % (Group * tile_columns);
  const int rows = min(Group, tile_rows - first_row);
  return {first_row + within % rows, within / rows};
}
