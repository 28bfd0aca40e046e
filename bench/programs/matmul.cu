// A whole program with the textbook product in shared memory, and nothing in it for a tuner.
#include <cstdio>
#include <vector>

constexpr int TILE = 32;

// c = a·bᵀ for square matrices. The block must be TILE by TILE.
__global__ void matmul(float* c, const float* a, const float* b, int side) {
  __shared__ float from_a[TILE][TILE];
  __shared__ float from_b[TILE][TILE];
  const int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
  float sum = 0;
  for (int first = 0; first < side; first += TILE) {
    from_a[threadIdx.y][threadIdx.x] = a[row * side + first + threadIdx.x];
    from_b[threadIdx.y][threadIdx.x] = b[(blockIdx.x * TILE + threadIdx.y) * side + first + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < blockDim.x; ++k) sum += from_a[threadIdx.y][k] * from_b[threadIdx.x][k];
    __syncthreads();
  }
  c[row * side + column] = sum;
}

int main() {
  const int side = 2048;
  std::vector<float> values(side * side);
  for (int i = 0; i < side * side; ++i) values[i] = i % 1021 / 1021.0f;
  double wanted = 0;
  for (int k = 0; k < side; ++k) wanted += values[k] * values[side + k];

  float* factor = nullptr;
  float* other = nullptr;
  float* product = nullptr;
  cudaMalloc(&factor, side * side * sizeof(float));
  cudaMalloc(&other, side * side * sizeof(float));
  cudaMalloc(&product, side * side * sizeof(float));
  cudaMemcpy(factor, values.data(), side * side * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(other, values.data(), side * side * sizeof(float), cudaMemcpyHostToDevice);

  const dim3 block(TILE, TILE);
  const dim3 grid(side / TILE, side / TILE);
  matmul<<<grid, block>>>(product, factor, other, side);

  const cudaError_t status = cudaMemcpy(values.data(), product, 2 * sizeof(float), cudaMemcpyDeviceToHost);
  std::printf("%s; c[0][1] is %g\n", cudaGetErrorString(status), values[1]);
  return status == cudaSuccess && values[1] > 0.999 * wanted && values[1] < 1.001 * wanted ? 0 : 1;
}
