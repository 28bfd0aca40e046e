# Shapes of bf16 GEMMs, each against cuBLASLt's best.
operator: gemm
shapes:
  - {M: 4096, N: 4096, K: 4096}
  - {M: 8192, N: 8192, K: 8192}
  - {M: 2048, N: 2048, K: 2048}
  - {M: 4096, N: 6144, K: 4096}
  - {M: 4096, N: 28672, K: 4096}
  - {M: 4096, N: 4096, K: 14336}
  - {M: 16, N: 4096, K: 4096}
  - {M: 128, N: 4096, K: 4096}
  - {M: 1000, N: 3000, K: 5000}
search:
  budget: 5m
