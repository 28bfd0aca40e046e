# bf16, full and causal, against each of PyTorch's back ends where it is installed.
workload:
  - {name: full, operator: attention, shape: {B: 1, H: 32, HKV: 32, S: 4096, D: 128}}
  - {name: causal, operator: attention_causal, shape: {B: 1, H: 32, HKV: 32, S: 4096, D: 128}}
search:
  budget: 60s
