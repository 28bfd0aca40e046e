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

  template <class... Index>
  WS_INLINE Number operator()(Index... index) const {
    static_assert(sizeof...(Index) == Array::rank, "a tensor takes one index for each of its extents");
    int axis = 0;
    if (fit == Fit::whole && holding && ((held_at[axis++] == index) && ...)) return held;
    return Number(Array::operator()(index...));
  }
};

// This lets the compiler join the loads of neighbours.
template <class T>
WS_INLINE T* known_aligned(T* first) {
  return static_cast<T*>(__builtin_assume_aligned(first, 16));
}

}  // namespace ws
