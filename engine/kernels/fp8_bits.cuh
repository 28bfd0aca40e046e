// Floats of 8 bits in plain arithmetic, for the emulator and for GPUs that cannot convert them. `ws_Exponent`
// is 4 for e4m3 and 5 for e5m2. Names begin with ws_ because a user's genes may be macros by now.
#pragma once

// The bits of the largest finite number.
template <int ws_Exponent>
__device__ constexpr unsigned ws_largest_fp8() {
  return ws_Exponent == 4 ? 0x7e : 0x7b;
}

// To nearest, with ties to even. All that is too large becomes the largest number, and an infinity does too.
template <int ws_Exponent>
__device__ inline unsigned char ws_round_to_fp8(float ws_value) {
  constexpr unsigned ws_fraction = 7 - ws_Exponent, ws_least = 129 - (1 << (ws_Exponent - 1));
  if (ws_value != ws_value) return 0x7f;
  const float ws_size = fminf(fabsf(ws_value), 65536.0f);
  const unsigned ws_power = max(__float_as_uint(ws_size) >> 23, ws_least);
  // The last place of this float is that of the result, so the sum does the rounding.
  const unsigned ws_anchor = (ws_power + 23 - ws_fraction) << 23;
  const unsigned ws_steps = __float_as_uint(ws_size + __uint_as_float(ws_anchor)) - ws_anchor;
  return __float_as_uint(ws_value) >> 31 << 7 |
         min(((ws_power - ws_least) << ws_fraction) + ws_steps, ws_largest_fp8<ws_Exponent>());
}

template <int ws_Exponent>
__device__ inline float ws_widen_fp8(unsigned ws_bits) {
  const unsigned ws_size = ws_bits & 0x7f, ws_sign = ws_bits >> 7 << 31;
  if (ws_size > ws_largest_fp8<ws_Exponent>())
    return __uint_as_float(ws_sign | (ws_size == 0x7c ? 0x7f800000 : 0x7fffffff));
  constexpr unsigned ws_fraction = 7 - ws_Exponent, ws_least = 129 - (1 << (ws_Exponent - 1));
  const unsigned ws_above = max(ws_size >> ws_fraction, 1u) - 1;
  return float(ws_size - (ws_above << ws_fraction)) *
         __uint_as_float(ws_sign | (ws_least + ws_above - ws_fraction) << 23);
}
