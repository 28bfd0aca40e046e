# One block of Llama 3 8B on 4,096 tokens. examples/llama/block.py assembles the exported kernels.
workload:
  - {name: norms, operator: rmsnorm, shape: {M: 4096, N: 4096}, calls: 2}
  - {name: queries, operator: gemm_rope, shape: {M: 4096, N: 4096, K: 4096, D: 128}}
  - {name: keys, operator: gemm_rope, shape: {M: 4096, N: 1024, K: 4096, D: 128}}
  - {name: values, operator: gemm, shape: {M: 4096, N: 1024, K: 4096}}
  - {name: attention, operator: attention_causal, shape: {B: 1, H: 32, HKV: 8, S: 4096, D: 128}}
  - {name: output, operator: gemm_residual, shape: {M: 4096, N: 4096, K: 4096}}
  - {name: gate and up, operator: gemm_swiglu, shape: {M: 4096, N: 14336, K: 4096}}
  - {name: down, operator: gemm_residual, shape: {M: 4096, N: 4096, K: 14336}}
search:
  budget: 5m
torch: false
