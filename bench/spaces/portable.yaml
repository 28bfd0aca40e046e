# The templates on mma.sync alone.
workload:
  - {name: full, operator: attention, templates: portable, shape: {HKV: 32}}
  - {name: causal, operator: attention_causal, templates: portable, shape: {HKV: 32}}
  - {operator: gemm, templates: portable, space: {WM: 64, WN: [64, 32], a_layout: [xor, padded], b_layout: [xor, padded]}}
search:
  budget: 60s
