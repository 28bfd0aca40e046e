// A two-dimensional convolution. Each block stages its part of the image in shared memory.
#include <stdio.h>

#ifndef BLOCK_X
#define BLOCK_X 32
#define BLOCK_Y 4
#define TILE_X 1
#define TILE_Y 1
#endif

constexpr int side = 9;
__constant__ float filter[side * side];

// The input is larger than the output by the filter's border.
__global__ void convolve(float* output, const float* __restrict__ input, int height, int width) {
  constexpr int rows = BLOCK_Y * TILE_Y, columns = BLOCK_X * TILE_X;
  __shared__ float staged[rows + side - 1][columns + side - 1];
  const int top = blockIdx.y * rows, left = blockIdx.x * columns;
  for (int r = threadIdx.y; r < rows + side - 1; r += BLOCK_Y) {
    for (int c = threadIdx.x; c < columns + side - 1; c += BLOCK_X) {
      const bool inside = top + r < height + side - 1 && left + c < width + side - 1;
      staged[r][c] = inside ? input[(top + r) * (width + side - 1) + left + c] : 0;
    }
  }
  __syncthreads();

  float sums[TILE_Y][TILE_X] = {};
#pragma unroll
  for (int tap = 0; tap < side * side; ++tap) {
#pragma unroll
    for (int i = 0; i < TILE_Y * TILE_X; ++i) {
      const int r = threadIdx.y * TILE_Y + i / TILE_X, c = threadIdx.x + i % TILE_X * BLOCK_X;
      sums[i / TILE_X][i % TILE_X] += staged[r + tap / side][c + tap % side] * filter[tap];
    }
  }
#pragma unroll
  for (int i = 0; i < TILE_Y * TILE_X; ++i) {
    const int r = top + threadIdx.y * TILE_Y + i / TILE_X, c = left + threadIdx.x + i % TILE_X * BLOCK_X;
    if (r < height && c < width) output[r * width + c] = sums[i / TILE_X][i % TILE_X];
  }
}
