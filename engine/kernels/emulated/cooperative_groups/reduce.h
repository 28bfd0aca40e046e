// The common part of the toolkit's header of this name, for the emulator.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

#define WS_COMBINER(name, combined)                                  \
  template <class ws_T>                                              \
  struct name {                                                      \
    ws_T operator()(ws_T ws_a, ws_T ws_b) const { return combined; } \
  };
WS_COMBINER(plus, ws_a + ws_b)
WS_COMBINER(less, ws_b < ws_a ? ws_b : ws_a)
WS_COMBINER(greater, ws_a < ws_b ? ws_b : ws_a)
WS_COMBINER(bit_and, (ws_a & ws_b))
WS_COMBINER(bit_or, ws_a | ws_b)
WS_COMBINER(bit_xor, ws_a ^ ws_b)

// By exchanges, so that every thread gets the same roundings.
template <unsigned ws_Size, class ws_Parent, class ws_T>
ws_T reduce(const thread_block_tile<ws_Size, ws_Parent>& ws_tile, ws_T ws_value, auto ws_combine) {
  for (unsigned ws_distance = ws_Size / 2; ws_distance > 0; ws_distance /= 2)
    ws_value = ws_combine(ws_value, ws_tile.shfl_xor(ws_value, ws_distance));
  return ws_value;
}

}  // namespace cooperative_groups
