// The packed weights of gemm_w4, on their way to the left operand of a tensor core. A strip is 16 rows of the
// weights, and a group 128 columns. Include vectors.cuh and ampere.cuh first.

// Turns a thread's codes of one strip and group into weights.
template <class Element>
class Dequantiser {
 public:
  Dequantiser() = default;
  // `scales` and `zeros` point to the 16 of the strip and group. If `zeros` is nullptr, each is 8.
  template <class Zeros>
  WS_INLINE Dequantiser(const Element* scales, Zeros zeros) {
    const int pair = threadIdx.x % 32 / 4;
    const u32 two_scales = reinterpret_cast<const u32*>(scales)[pair];
    u32 two_zeros = 0x0808;
    if constexpr (same_type<Zeros, const u8*>) two_zeros = reinterpret_cast<const u16*>(zeros)[pair];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      scales_[i] = __byte_perm(two_scales, 0, i == 0 ? 0x1010 : 0x3232);
      shifts_[i] = __byte_perm(two_zeros, integers ^ signs, i == 0 ? 0x5050 : 0x5151);
    }
  }

  // One word of codes is a thread's whole operand for 16 columns.
  WS_INLINE void unpack(u32 (&operand)[4], u32 codes) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 centred = fused(as_integers(codes >> 4 * i), ones, shifts_[i % 2]);
      operand[i] = fused(centred, scales_[i % 2], signs);
    }
  }

 private:
  // Pairs of elements. From `integers` on, which is 128 or 1024, the last bit is worth 1.
  static constexpr bool brain = same_type<Element, bf16>;
  static constexpr u32 integers = brain ? 0x4300'4300 : 0x6400'6400, ones = brain ? 0x3f80'3f80 : 0x3c00'3c00;
  static constexpr u32 signs = 0x8000'8000, nibbles = 0x000f'000f;

#ifdef WS_EMULATED
  static WS_INLINE u32 as_integers(u32 codes) { return codes & nibbles | integers; }

  static WS_INLINE u32 fused(u32 a, u32 b, u32 c) {
    const auto low = [](u32 pair) -> float { return __builtin_bit_cast(Element, u16(pair)); };
    return pack<Element>(low(a) * low(b) + low(c), low(a >> 16) * low(b >> 16) + low(c >> 16));
  }
#else
  // Left to itself, the compiler spends an instruction on each of the two constants.
  static WS_INLINE u32 as_integers(u32 codes) {
    asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(codes) : "n"(nibbles), "n"(integers));
    return codes;
  }

  // a·b + c. Before sm_90, this is all the arithmetic that pairs of bf16 have.
  static WS_INLINE u32 fused(u32 a, u32 b, u32 c) {
    if constexpr (brain)
      asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    else
      asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
  }
#endif

  u32 scales_[2], shifts_[2];
};

// The scales or the zero points that one warp will need, all of which it loads at its start.
template <class Value, int Strips, int Groups>
class WarpFactors {
 public:
  // `room` is [warps, Strips * Groups * 16] of shared memory. A WarpFactors of no groups holds nothing.
  template <class Shared>
  WS_INLINE explicit WarpFactors(const Shared& room)
      : own_(room.data() + threadIdx.x / 32 * Strips * Groups * 16) {}

  // Starts the copies of the strips `strip_of(i)` and the groups `group_of(j)`, with zeros for those that the
  // tensor lacks. They are complete after `wait_for_copies` and `__syncwarp`.
  template <class Matrix, class StripOf, class GroupOf>
  WS_INLINE void fetch(const Matrix& from, StripOf strip_of, GroupOf group_of) const {
    static_assert(same_type<Matrix, ws::Tensor<const Value, 2>>,
                  "scales are of T and zeros of u8, and neither is a view");
    constexpr int run = 16 / sizeof(Value);
#pragma unroll
    for (int i = 0; i < Strips; ++i) {
#pragma unroll 1
      for (u32 at = threadIdx.x % 32 * run; at < 16 * Groups; at += 32 * run) {
        const int strip = strip_of(i), column = 16 * group_of(at / 16) + at % 16;
        copy_async(own_ + i * Groups * 16 + at, &from(strip, column), from.has(strip, column));
      }
    }
  }

  WS_INLINE auto at(int i, int j) const {
    if constexpr (Groups == 0)
      return nullptr;
    else
      return static_cast<const Value*>(own_ + (i * Groups + j) * 16);
  }

 private:
  Value* own_;
};

// A thread's codes of one strip and group: a word for each 16 columns.
class Codes {
 public:
  Codes() = default;
  // `first` is the first of the 256 words in shared memory.
  WS_INLINE explicit Codes(const u32& first)
      : halves_{load<4>((&first)[threadIdx.x % 32 * 4]), load<4>((&first)[128 + threadIdx.x % 32 * 4])} {}

  WS_INLINE u32 at(int column) const { return halves_[column / 64].at[column % 64 / 16]; }

 private:
  Vector<u32, 4> halves_[2];
};

// Copies one strip's codes to shared memory, a group at a time.
class StripFeed {
 public:
  StripFeed() = default;
  // A strip that w lacks reads as its last one.
  template <class Matrix>
  WS_INLINE StripFeed(const Matrix& w, int strip, int first_group)
      : own_(opaque(&w(min(strip, w.extent(0) - 1), 256 * first_group + threadIdx.x % 32 * 4))),
        groups_(w.extent(1) / 256 - first_group) {
    static_assert(same_type<Matrix, ws::Tensor<const u32, 2>>, "packed weights are of u32, and are no view");
  }

  // Starts the copy of the group that lies `group` after the first, or of zeros if there is none.
  WS_INLINE void fetch(u32& to, int group) const {
#pragma unroll
    for (int word = 0; word < 256; word += 128)
      copy_async(&to + threadIdx.x % 32 * 4 + word, own_ + 256 * group + word, group < groups_);
  }

 private:
  const u32* own_;
  int groups_;
};
