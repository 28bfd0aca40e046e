// A whole program, with nothing in it for a tuner.
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int TILE = 32;
constexpr int ROWS = 8;

__global__ void transpose(float* out, const float* in, int side) {
  __shared__ float tile[TILE][TILE];
  for (int row = threadIdx.y; row < TILE; row += ROWS)
    tile[row][threadIdx.x] = in[(blockIdx.y * TILE + row) * side + blockIdx.x * TILE + threadIdx.x];
  __syncthreads();
  for (int row = threadIdx.y; row < TILE; row += ROWS)
    out[(blockIdx.x * TILE + row) * side + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][row];
}

int main() {
  const int side = 4096;
  float* from = nullptr;
  float* to = nullptr;
  cudaMalloc(&from, side * side * sizeof(float));
  cudaMalloc(&to, side * side * sizeof(float));
  std::vector<float> values(side * side);
  std::iota(values.begin(), values.end(), 0);
  cudaMemcpy(from, values.data(), side * side * sizeof(float), cudaMemcpyHostToDevice);

  const dim3 block(TILE, ROWS);
  const dim3 grid(side / TILE, side / TILE);
  transpose<<<grid, block>>>(to, from, side);

  const cudaError_t status = cudaMemcpy(values.data(), to, side * sizeof(float), cudaMemcpyDeviceToHost);
  std::printf("%s; out[0][1] is %g\n", cudaGetErrorString(status), values[1]);
  return status == cudaSuccess && values[1] == side ? 0 : 1;
}
