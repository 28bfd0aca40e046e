# The products of one decoding step: Llama 3.2 1B, and 8 layers of Llama 3 8B for 1 and for 16 sequences.
workload:
  - {name: 1b qkv, operator: gemm_norm_qkv, shape: {M: 1, N: 3072, K: 2048, D: 64, KEYS: 4}, calls: 16}
  - {name: 1b output, operator: gemm_residual, shape: {M: 1, N: 2048, K: 2048}, calls: 16}
  - {name: 1b gate and up, operator: gemm_norm_swiglu, shape: {M: 1, N: 8192, K: 2048}, calls: 16}
  - {name: 1b down, operator: gemm_residual, shape: {M: 1, N: 2048, K: 8192}, calls: 16}
  - {name: 1b logits, operator: gemm_norm, shape: {M: 1, N: 128256, K: 2048}}
  - {name: 8b qkv, operator: gemm_norm_qkv, shape: {M: 1, N: 6144, K: 4096, KEYS: 4}, calls: 8}
  - {name: 8b output, operator: gemm_residual, shape: {M: 1, N: 4096, K: 4096}, calls: 8}
  - {name: 8b gate and up, operator: gemm_norm_swiglu, shape: {M: 1, N: 14336, K: 4096}, calls: 8}
  - {name: 8b down, operator: gemm_residual, shape: {M: 1, N: 4096, K: 14336}, calls: 8}
  - {name: 8b logits, operator: gemm_norm, shape: {M: 1, N: 128256, K: 4096}}
  - {name: 8b x16 qkv, operator: gemm_norm_qkv, shape: {M: 16, N: 6144, K: 4096, KEYS: 4}, calls: 8}
  - {name: 8b x16 output, operator: gemm_residual, shape: {M: 16, N: 4096, K: 4096}, calls: 8}
  - {name: 8b x16 gate and up, operator: gemm_norm_swiglu, shape: {M: 16, N: 14336, K: 4096}, calls: 8}
  - {name: 8b x16 down, operator: gemm_residual, shape: {M: 16, N: 4096, K: 14336}, calls: 8}
  - {name: 8b x16 logits, operator: gemm_norm, shape: {M: 16, N: 128256, K: 4096}}
timing: graph
search:
  budget: 5m
