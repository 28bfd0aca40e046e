// The common part of the toolkit's header of this name, for the emulator.
#pragma once

#include "../fp8_bits.cuh"
#include "cuda_bf16.h"
#include "cuda_fp16.h"

using __nv_fp8_storage_t = unsigned char;
using __nv_fp8x2_storage_t = unsigned short;
using __nv_fp8x4_storage_t = unsigned;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

template <int ws_Exponent>
struct ws_fp8 {
  __nv_fp8_storage_t __x;

  ws_fp8() = default;
  explicit ws_fp8(float ws_wide) : __x(ws_round_to_fp8<ws_Exponent>(ws_wide)) {}
  explicit operator float() const { return ws_widen_fp8<ws_Exponent>(__x); }
  explicit operator double() const { return float(*this); }
  template <class ws_Format>
  explicit operator ws_narrow<ws_Format>() const {
    return float(*this);
  }
};

template <int ws_Exponent>
struct ws_fp8x2 {
  __nv_fp8x2_storage_t __x;

  ws_fp8x2() = default;
  explicit ws_fp8x2(float2 ws_wide)
      : __x(ws_round_to_fp8<ws_Exponent>(ws_wide.x) | ws_round_to_fp8<ws_Exponent>(ws_wide.y) << 8) {}
  template <class ws_Format>
  explicit ws_fp8x2(ws_pair<ws_Format> ws_wide) : ws_fp8x2(float2{ws_wide.x, ws_wide.y}) {}
  explicit operator float2() const {
    return {ws_widen_fp8<ws_Exponent>(__x & 0xff), ws_widen_fp8<ws_Exponent>(__x >> 8)};
  }
  explicit operator __half2() const { return __float22half2_rn(float2(*this)); }
};

template <int ws_Exponent>
struct ws_fp8x4 {
  __nv_fp8x4_storage_t __x;

  ws_fp8x4() = default;
  explicit ws_fp8x4(float4 ws_wide)
      : __x(ws_fp8x2<ws_Exponent>(float2{ws_wide.x, ws_wide.y}).__x |
            unsigned(ws_fp8x2<ws_Exponent>(float2{ws_wide.z, ws_wide.w}).__x) << 16) {}
  explicit operator float4() const {
    const auto ws_at = [this](int ws_i) { return ws_widen_fp8<ws_Exponent>(__x >> 8 * ws_i & 0xff); };
    return {ws_at(0), ws_at(1), ws_at(2), ws_at(3)};
  }
};

using __nv_fp8_e4m3 = ws_fp8<4>;
using __nv_fp8_e5m2 = ws_fp8<5>;
using __nv_fp8x2_e4m3 = ws_fp8x2<4>;
using __nv_fp8x2_e5m2 = ws_fp8x2<5>;
using __nv_fp8x4_e4m3 = ws_fp8x4<4>;
using __nv_fp8x4_e5m2 = ws_fp8x4<5>;

// Without saturation, what rounds beyond the largest number gets the bits after it: NaN, or e5m2's infinity.
inline __nv_fp8_storage_t __nv_cvt_float_to_fp8(float ws_a, __nv_saturation_t ws_saturation,
                                                __nv_fp8_interpretation_t ws_format) {
  const bool ws_beyond = ws_format == __NV_E4M3 ? fabsf(ws_a) > 464 : fabsf(ws_a) >= 61440;
  return (ws_format == __NV_E4M3 ? ws_round_to_fp8<4>(ws_a) : ws_round_to_fp8<5>(ws_a)) +
         (ws_beyond && ws_saturation == __NV_NOSAT);
}

inline __nv_fp8x2_storage_t __nv_cvt_float2_to_fp8x2(float2 ws_a, __nv_saturation_t ws_saturation,
                                                     __nv_fp8_interpretation_t ws_format) {
  return __nv_cvt_float_to_fp8(ws_a.x, ws_saturation, ws_format) |
         __nv_cvt_float_to_fp8(ws_a.y, ws_saturation, ws_format) << 8;
}

// These return the toolkit's raw types, which a program turns into these at once.
inline __half __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t ws_a, __nv_fp8_interpretation_t ws_format) {
  return ws_format == __NV_E4M3 ? ws_widen_fp8<4>(ws_a) : ws_widen_fp8<5>(ws_a);
}

inline __half2 __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t ws_a, __nv_fp8_interpretation_t ws_format) {
  return {__nv_cvt_fp8_to_halfraw(ws_a & 0xff, ws_format), __nv_cvt_fp8_to_halfraw(ws_a >> 8, ws_format)};
}
