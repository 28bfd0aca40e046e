# The GEMMs with an epilogue, the f16 GEMM and RoPE, each against its fastest library.
workload:
  - {operator: gemm_f16}
  - {operator: gemm_residual}
  - {operator: gemm_swiglu}
  - {operator: gemm_rope}
  - {operator: rope}
search:
  budget: 60s
