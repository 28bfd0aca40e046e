# 4-bit weights in three products of Llama 3 8B, for 1, 16 and 64 rows.
workload:
  - {name: gate and up x1, operator: gemm_w4, shape: {M: 1, N: 28672, K: 4096}}
  - {name: gate and up x16, operator: gemm_w4, shape: {M: 16, N: 28672, K: 4096}}
  - {name: gate and up x64, operator: gemm_w4, shape: {M: 64, N: 28672, K: 4096}}
  - {name: down x1, operator: gemm_w4, shape: {M: 1, N: 4096, K: 14336}}
  - {name: down x16, operator: gemm_w4, shape: {M: 16, N: 4096, K: 14336}}
  - {name: down x64, operator: gemm_w4, shape: {M: 64, N: 4096, K: 14336}}
  - {name: output x1, operator: gemm_w4, shape: {M: 1, N: 4096, K: 4096}}
  - {name: output x16, operator: gemm_w4, shape: {M: 16, N: 4096, K: 4096}}
  - {name: output x64, operator: gemm_w4, shape: {M: 64, N: 4096, K: 4096}}
timing: cold
search:
  budget: 4m
