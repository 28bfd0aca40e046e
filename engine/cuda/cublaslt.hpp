// cuBLASLt's routines for y = x·wᵀ, as baselines.
#pragma once

#include "engine/device.hpp"

namespace warpsmith {

struct Matmul {
  Type input = Type::bf16;
  Type output = Type::bf16;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

using MatmulCall = std::function<void(Address x, Address w, Address y)>;

/// One kind of arithmetic, with each algorithm that the library's heuristic offers for it.
struct MatmulRoutine {
  std::string name;
  bool full_precision = true;
  std::vector<MatmulCall> algorithms;
};

/// Throws MachineError if the library is missing.
std::vector<MatmulRoutine> cublaslt_routines(Device& device, const Matmul& matmul);

}  // namespace warpsmith
