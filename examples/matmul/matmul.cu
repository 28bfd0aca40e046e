// c = a·b for square matrices, with sums in f32.
#include <cuda_fp16.h>

namespace example {

// Each thread sums `Rows` elements of one column. The size must be a multiple of `Tile`.
template <class Element, int Tile, int Rows>
__global__ void matmul(Element* c, const Element* a, const Element* b, int size) {
  __shared__ float from_a[Tile][Tile], from_b[Tile][Tile];
  const int row = blockIdx.y * Tile, column = blockIdx.x * Tile + threadIdx.x;
  float sums[Rows] = {};
  for (int first = 0; first < size; first += Tile) {
    for (int r = threadIdx.y; r < Tile; r += Tile / Rows) {
      from_a[r][threadIdx.x] = __half2float(a[(row + r) * size + first + threadIdx.x]);
      from_b[r][threadIdx.x] = __half2float(b[(first + r) * size + column]);
    }
    __syncthreads();
#pragma unroll UNROLL
    for (int k = 0; k < Tile; ++k) {
      for (int i = 0; i < Rows; ++i) sums[i] += from_a[threadIdx.y * Rows + i][k] * from_b[k][threadIdx.x];
    }
    __syncthreads();
  }
  for (int i = 0; i < Rows; ++i) c[(row + threadIdx.y * Rows + i) * size + column] = __float2half(sums[i]);
}

__global__ void naive(half* c, const half* a, const half* b, int size) {
  const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  double sum = 0;
  for (int k = 0; k < size; ++k) sum += __half2float(a[row * size + k]) * __half2float(b[k * size + column]);
  c[row * size + column] = __float2half(float(sum));
}

}  // namespace example
