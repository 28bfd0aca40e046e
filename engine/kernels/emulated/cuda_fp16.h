// The common part of the toolkit's header of this name, for the emulator.
#pragma once

#include "narrow.cuh"

struct ws_half_format {
  static unsigned short ws_round(float ws_a) { return __builtin_bit_cast(unsigned short, _Float16(ws_a)); }
  static float ws_widen(unsigned short ws_a) { return __builtin_bit_cast(_Float16, ws_a); }
};

using __half = ws_narrow<ws_half_format>;
using __half2 = ws_pair<ws_half_format>;
using half = __half;
using half2 = __half2;

WS_CONVERSIONS(half, __half, __half2)
