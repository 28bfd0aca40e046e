# Shapes of bf16 GEMMs that the usual tiles fit badly, each against cuBLASLt's best.
operator: gemm
shapes:
  - {M: 777, N: 4608, K: 3584}
  - {M: 200, N: 11008, K: 4096}
  - {M: 555, N: 1800, K: 13824}
  - {M: 1234, N: 5120, K: 2880}
  - {M: 2500, N: 3584, K: 9472}
  - {M: 3333, N: 2304, K: 1536}
search:
  budget: 2m
