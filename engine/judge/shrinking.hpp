// Finds a shape that the emulator can afford, and at which faults still show.
#pragma once

#include "engine/judge/inputs.hpp"

namespace warpsmith {

/// What a variant's genes say about the steps of its loops.
struct Tiling {
  std::int64_t longest_tile = 0;
  std::int64_t stages = 0;
};

/// A shape small enough to emulate, which `admits` accepts. Dims that vary shrink first. Each dim keeps its
/// remainders by the powers of two below it, so a ragged shape stays ragged and an even one even. Where an
/// operator reuses its data, long dims keep several tiles, and counts such as heads shrink instead. No dim
/// shrinks into the range of an integer input.
Shape shrunk_to_emulate(const Operator& op, Shape shape, const std::function<bool(const Shape&)>& admits,
                        const Tiling& tiling = {});

}  // namespace warpsmith
