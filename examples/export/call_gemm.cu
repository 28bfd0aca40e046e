// call_gemm M N K X W Y: multiplies the bf16 matrices in the files X and W with an exported kernel, writes
// the file Y, and prints the median time in microseconds from a cold cache.

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "tuned.hpp"

// Reading a large buffer makes the cache cold, and takes long enough for the host to queue what follows.
__global__ void evict(uint4* memory) {
  const uint4 words = memory[blockIdx.x * blockDim.x + threadIdx.x];
  if ((words.x ^ words.y ^ words.z ^ words.w) == 0x5eed5eedu) memory->x = 0;
}

static void* on_device(std::size_t bytes, const char* file = nullptr) {
  void* memory = nullptr;
  if (cudaMalloc(&memory, bytes) != cudaSuccess) throw std::runtime_error("out of memory");
  std::vector<char> values(file != nullptr ? bytes : 0);
  if (file != nullptr && !std::ifstream(file).read(values.data(), bytes))
    throw std::runtime_error("a file is too short");
  cudaMemcpy(memory, values.data(), values.size(), cudaMemcpyHostToDevice);
  return memory;
}

int main(int count, char** arguments) try {
  if (count != 7) throw std::runtime_error("usage: call_gemm M N K X W Y");
  const long m = std::stol(arguments[1]), n = std::stol(arguments[2]), k = std::stol(arguments[3]);
  const void *x = on_device(2 * m * k, arguments[4]), *w = on_device(2 * n * k, arguments[5]);
  void* y = on_device(2 * m * n);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);

  tuned::gemm(x, w, y, m, n, k, stream);

  std::vector<char> result(2 * m * n);
  if (cudaMemcpy(result.data(), y, result.size(), cudaMemcpyDeviceToHost) != cudaSuccess)
    throw std::runtime_error("it crashed");
  std::ofstream(arguments[6]).write(result.data(), result.size());

  constexpr std::size_t filler_bytes = 1 << 30;
  void* filler = on_device(filler_bytes);
  cudaEvent_t start = nullptr, end = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  std::vector<float> milliseconds(21);
  for (float& sample : milliseconds) {
    evict<<<filler_bytes / 16 / 256, 256, 0, stream>>>(static_cast<uint4*>(filler));
    cudaEventRecord(start, stream);
    tuned::gemm(x, w, y, m, n, k, stream);
    cudaEventRecord(end, stream);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&sample, start, end);
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  std::cout << 1000 * milliseconds[milliseconds.size() / 2] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
