// The common part of the toolkit's header of this name, for the emulator.
#pragma once

struct __half {
  _Float16 ws_value;

  __half() = default;
  __half(float ws_wide) : ws_value(ws_wide) {}
  operator float() const { return ws_value; }
  __half& operator+=(__half ws_other) { return *this = float(*this) + float(ws_other); }
  __half& operator*=(__half ws_other) { return *this = float(*this) * float(ws_other); }
};

struct alignas(4) __half2 {
  __half x, y;
};

using half = __half;
using half2 = __half2;

inline float __half2float(half ws_a) { return ws_a; }
inline half __float2half(float ws_a) { return ws_a; }
inline half __float2half_rn(float ws_a) { return ws_a; }
inline half __hadd(half ws_a, half ws_b) { return ws_a += ws_b; }
inline half __hmul(half ws_a, half ws_b) { return ws_a *= ws_b; }
inline half __hfma(half ws_a, half ws_b, half ws_c) { return fmaf(ws_a, ws_b, ws_c); }
inline float2 __half22float2(half2 ws_a) { return {ws_a.x, ws_a.y}; }
inline half2 __floats2half2_rn(float ws_a, float ws_b) { return {ws_a, ws_b}; }
