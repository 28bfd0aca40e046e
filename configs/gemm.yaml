# bf16 on tensor cores, against cuBLASLt.
operator: gemm
shapes:
  - {M: 4096, N: 4096, K: 4096}
search:
  budget: 45s
