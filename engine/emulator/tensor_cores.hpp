// The tensor cores on the emulator: mma.sync, wgmma, and the loads and stores of their fragments.
// A wgmma reads shared memory and changes its sums only when its warp waits for it. Sums are rounded to
// nearest, where the hardware rounds toward zero; only those of FP8 products lose the bits that they lose on
// a GPU. The functions that abi::Emulator names are described there.
#pragma once

#include "engine/kernels/emulator_abi.hpp"

namespace warpsmith::emulation {

void load_matrices(unsigned* words, const void* row, bool transposed);
void store_matrices(void* row, const unsigned* words);

void mma(abi::Factors factors, float* sums, const unsigned* a, unsigned b0, unsigned b1);
void wait_for_wgmmas(unsigned pending);

}  // namespace warpsmith::emulation
