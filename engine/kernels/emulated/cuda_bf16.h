// The common part of the toolkit's header of this name, for the emulator.
#pragma once

#include "narrow.cuh"

struct ws_bfloat16_format {
  static unsigned short ws_round(float ws_a) {
    const unsigned ws_bits = __float_as_uint(ws_a);
    return ws_a != ws_a ? 0x7fff : (ws_bits + 0x7fff + (ws_bits >> 16 & 1)) >> 16;
  }
  static float ws_widen(unsigned short ws_a) { return __uint_as_float(unsigned(ws_a) << 16); }
};

using __nv_bfloat16 = ws_narrow<ws_bfloat16_format>;
using __nv_bfloat162 = ws_pair<ws_bfloat16_format>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

WS_CONVERSIONS(bfloat16, __nv_bfloat16, __nv_bfloat162)
