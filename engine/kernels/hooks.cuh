// What an operator's hooks run on in a kernel.
#pragma once

#include "views.cuh"

namespace ws {

// What an input shares with the operator's first output: all extents, all but the last, or neither.
enum class Fit { whole, rows, other };

// A type without its reference and its const.
template <class T>
T declared();
template <class T>
T copied(const T&);
template <class T>
using Plain = decltype(copied(declared<T>()));

// An input never changes. Unlike a plain load, this one is known not to, so that two of them become one, even
// with stores in between. It could also move above the wait for an earlier launch, which does change inputs.
template <class Value>
WS_INLINE Value load_constant(const Value* from) {
#if defined(WS_EMULATED) || defined(WS_OVERLAPS)
  return *from;
#else
  if constexpr (sizeof(Value) == 2) {
    u16 bits;
    asm("ld.global.nc.b16 %0, [%1];" : "=h"(bits) : "l"(from));
    return __builtin_bit_cast(Value, bits);
  } else if constexpr (sizeof(Value) == 4) {
    u32 bits;
    asm("ld.global.nc.b32 %0, [%1];" : "=r"(bits) : "l"(from));
    return __builtin_bit_cast(Value, bits);
  } else {
    uint2 bits;
    asm("ld.global.nc.v2.b32 {%0, %1}, [%2];" : "=r"(bits.x), "=r"(bits.y) : "l"(from));
    return __builtin_bit_cast(Value, bits);
  }
#endif
}

template <class T>
constexpr bool is_const = false;
template <class T>
constexpr bool is_const<const T> = true;

template <bool Value>
struct Flag {
  static constexpr bool value = Value;
};

// An input, as a hook reads it. A template that has loaded an element in a better way can hand it over with
// `hold`. The compiler sees that the hook's indices are the same, and drops the hook's own load.
template <class Array, class Number, Fit HowItFits>
struct Input : Array {
  static constexpr Fit fit = HowItFits;

  bool holding = false;
  int held_at[Array::rank] = {};
  Number held = 0;

  template <class... Index>
  WS_INLINE void hold(Number value, Index... index) {
    int axis = 0;
    ((held_at[axis++] = index), ...);
    held = value;
    holding = true;
  }

  // As it lies in memory, so that nothing waits for the load.
  WS_INLINE Plain<typename Array::Element> stored(int index) const { return Array::operator()(index); }

  template <class... Index>
  WS_INLINE Number operator()(Index... index) const {
    static_assert(sizeof...(Index) == Array::rank, "a tensor takes one index for each of its extents");
    int axis = 0;
    if (holding && ((held_at[axis++] == index) && ...)) return held;
    if constexpr (requires { this->size(); } && sizeof(Stored) <= 4 && is_const<typename Array::Element>) {
      if (this->extent(Array::rank - 1) % 2 == 0) return from_pair({static_cast<long long>(index)...});
    }
    return Number(Array::operator()(index...));
  }

 private:
  using Stored = Plain<typename Array::Element>;

  // Kernels mostly ask for neighbours, whose loads then become one.
  WS_INLINE Number from_pair(const long long (&at)[Array::rank]) const {
    struct alignas(2 * sizeof(Stored)) Pair {
      Stored low, high;
    };
    long long row = 0;
#pragma unroll
    for (int axis = 0; axis + 1 < Array::rank; ++axis) row = row * this->extent(axis) + at[axis];
    const u32 column = u32(at[Array::rank - 1]);
    const Pair pair = load_constant(
        reinterpret_cast<const Pair*>(this->first + row * this->extent(Array::rank - 1)) + column / 2);
    return Number(column % 2 == 0 ? pair.low : pair.high);
  }
};

}  // namespace ws
