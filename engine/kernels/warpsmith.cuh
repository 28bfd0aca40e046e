// What every kernel sees: the element types, and the views behind x(i, j) and s(r, c).
// It includes no toolkit header, because those multiply the time of a compile.
#pragma once

#ifdef WS_EMULATED
#include "emulated_cuda.cuh"
#else
#define WS_ENTRY(kernel)
#ifndef INFINITY
#define INFINITY (__builtin_bit_cast(float, 0x7f800000u))
#define NAN (__builtin_bit_cast(float, 0x7fffffffu))
#endif
#endif

#include "fp8_bits.cuh"

#ifndef FLT_MAX
#define FLT_MAX 3.40282347e+38f
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_MAX 1.7976931348623157e+308
#endif
#ifndef INT_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#endif

#define WS_INLINE __device__ __forceinline__

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
using uintptr_t = unsigned long long;

namespace ws {
struct BrainFormat;
struct HalfFormat;
struct E4M3Format;
struct E5M2Format;
template <class Format>
struct Narrow;
}  // namespace ws

#define WS_TYPE(name, cuda, ...) using name = cuda;
#include "element_types.def"
#undef WS_TYPE

namespace ws {

struct BrainFormat {
  static WS_INLINE float widen(unsigned short bits) { return __uint_as_float(u32(bits) << 16); }
  static WS_INLINE unsigned short narrow(float value) {
#if !defined(WS_EMULATED) && __CUDA_ARCH__ >= 800
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const u32 bits = __float_as_uint(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
  }
};

struct HalfFormat {
  static WS_INLINE float widen(unsigned short bits) {
#ifdef WS_EMULATED
    return float(__builtin_bit_cast(_Float16, bits));
#else
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#endif
  }
  static WS_INLINE unsigned short narrow(float value) {
#ifdef WS_EMULATED
    return __builtin_bit_cast(unsigned short, _Float16(value));
#else
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#endif
  }
};

// The GPU converts to and from these from sm_89 on. Both saturate.
struct E4M3Format {
  static WS_INLINE float widen(unsigned char bits) {
#if !defined(WS_EMULATED) && __CUDA_ARCH__ >= 890
    u32 pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(u16(bits)));
    return HalfFormat::widen(u16(pair));
#else
    return ws_widen_fp8<4>(bits);
#endif
  }
  static WS_INLINE unsigned char narrow(float value) {
#if !defined(WS_EMULATED) && __CUDA_ARCH__ >= 890
    u16 pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    return pair;
#else
    return ws_round_to_fp8<4>(value);
#endif
  }
};

struct E5M2Format {
  static WS_INLINE float widen(unsigned char bits) { return HalfFormat::widen(bits << 8); }
  static WS_INLINE unsigned char narrow(float value) {
    if (fabsf(value) > FLT_MAX) return value < 0 ? 0xfc : 0x7c;
#if !defined(WS_EMULATED) && __CUDA_ARCH__ >= 890
    u16 pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    return pair;
#else
    return ws_round_to_fp8<5>(value);
#endif
  }
};

// A float of 16 or 8 bits. Arithmetic on it happens in f32, and storing rounds to nearest.
template <class Format>
struct Narrow {
  decltype(Format::narrow(0)) bits;

  Narrow() = default;
  WS_INLINE Narrow(float value) : bits(Format::narrow(value)) {}
  WS_INLINE operator float() const { return Format::widen(bits); }
  WS_INLINE Narrow& operator+=(float other) { return *this = float(*this) + other; }
  WS_INLINE Narrow& operator-=(float other) { return *this = float(*this) - other; }
  WS_INLINE Narrow& operator*=(float other) { return *this = float(*this) * other; }
  WS_INLINE Narrow& operator/=(float other) { return *this = float(*this) / other; }
};

// An extent's `cdiv`, under a name that no template's own can clash with.
WS_INLINE constexpr long long quotient_up(long long a, long long b) {
  return a / b + (a % b != 0 && (a < 0) == (b < 0));
}

// A row-major tensor in device memory.
template <class T, int Rank>
struct Tensor {
  using Element = T;
  static constexpr int rank = Rank;

  T* first;
  int extents[Rank];

  template <class... Index>
  WS_INLINE T& operator()(Index... index) const {
    static_assert(sizeof...(Index) == Rank, "a tensor takes one index for each of its extents");
    long long offset = 0;
    int axis = 0;
    ((offset = offset * extents[axis++] + static_cast<long long>(index)), ...);
    return first[offset];
  }

  template <class... Index>
  WS_INLINE bool has(Index... index) const {
    static_assert(sizeof...(Index) == Rank, "has() takes one index for each extent");
    int axis = 0;
    return (within(index, extents[axis++]) && ...);
  }

  WS_INLINE T* data() const { return first; }
  WS_INLINE int extent(int axis) const { return extents[axis]; }
  WS_INLINE long long stride(int axis) const {
    long long count = 1;
    for (int inner = axis + 1; inner < Rank; ++inner) count *= extents[inner];
    return count;
  }
  // Whether each row starts at a multiple of 16 bytes, ends at one, and has no gaps.
  WS_INLINE bool aligned() const { return extents[Rank - 1] % int(16 / sizeof(T)) == 0; }
  WS_INLINE long long size() const {
    long long count = 1;
    for (int axis = 0; axis < Rank; ++axis) count *= extents[axis];
    return count;
  }

 private:
  template <class Index>
  static WS_INLINE bool within(Index index, int extent) {
    if constexpr (sizeof(Index) <= 4) return u32(index) < u32(extent);
    return u64(static_cast<long long>(index)) < u64(extent);
  }
};

enum class Layout { plain, padded, xor_swizzled, skewed, hardware };

// An array in shared memory. `Step` is the number of elements that move together; for the hardware layout,
// the swizzle's width in bytes. All extents but the last count as rows.
template <class T, Layout Kind, int Step, int Pitch, int... Extents>
struct Shared {
  using Element = T;
  unsigned char* first;

  template <class... Index>
  WS_INLINE T& operator()(Index... index) const {
    constexpr int rank = sizeof...(Extents);
    static_assert(sizeof...(Index) == rank, "a shared array takes one index for each of its extents");
    constexpr int extents[] = {Extents...};
    const u32 at[] = {u32(index)...};
    u32 row = 0;
#pragma unroll
    for (int axis = 0; axis + 1 < rank; ++axis) row = row * extents[axis] + at[axis];
    return data()[offset<extents[rank - 1]>(row, at[rank - 1])];
  }

  template <class... Index>
  WS_INLINE bool has(Index... index) const {
    return ((u32(index) < u32(Extents)) && ...);
  }

  WS_INLINE T* data() const { return reinterpret_cast<T*>(first); }

 private:
  template <u32 Columns>
  static WS_INLINE u32 offset(u32 row, u32 column) {
    if constexpr (Kind == Layout::hardware) {
      static_assert(Step == 0 || Step == 32 || Step == 64 || Step == 128,
                    "a swizzle is 0, 32, 64 or 128 bytes");
      const u32 byte = (row * Pitch + column) * u32(sizeof(T));
      return (byte ^ (byte >> 3 & (Step ? Step - 16 : 0))) / u32(sizeof(T));
    } else if constexpr ((Kind == Layout::xor_swizzled || Kind == Layout::skewed) && Columns % Step == 0) {
      // Rows that share one pass over the 128 bytes of banks already differ in bank, so they move alike.
      constexpr u32 runs = Columns / Step;
      constexpr u32 rows_alike = Columns * sizeof(T) < 128 ? 128 / (Columns * sizeof(T)) : 1;
      constexpr u32 runs_in_banks = Step * sizeof(T) < 128 ? 128 / (Step * sizeof(T)) : 1;
      const u32 shift = row / rows_alike % runs_in_banks;
      if constexpr (Kind == Layout::skewed) return row * Pitch + (column + shift * Step) % Columns;
      return row * Pitch + (column / Step ^ shift % (runs & -runs)) * Step + column % Step;
    } else {
      return row * Pitch + column;
    }
  }
};

struct alignas(64) TensorMap {
  u64 opaque[16];
};

template <class Element, int Rank>
struct MapOf : TensorMap {};

// A TMA descriptor for each piece of a stacked view, and the row at which each starts.
template <class Map, int Pieces>
struct MapStack {
  const Map* maps[Pieces];
  int starts[Pieces];
};

// Returns when the launches ahead of this one have ended, and what they wrote can be seen.
WS_INLINE void wait_for_earlier_launches() {
#ifdef WS_EMULATED
  WS_ASK(await_earlier_launches)();
#elif __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// A next launch that overlaps may start once every block of this one has called it, or has ended.
WS_INLINE void start_later_launches() {
#if !defined(WS_EMULATED) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#ifndef WS_EMULATED
WS_INLINE unsigned char* shared_memory() {
  extern __shared__ __align__(1024) unsigned char ws_dynamic_shared[];
  return ws_dynamic_shared;
}
#endif

}  // namespace ws
