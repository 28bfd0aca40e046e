# The operators that memory bounds, each against a device copy and PyTorch.
workload:
  - {operator: softmax}
  - {operator: rmsnorm}
  - {operator: layernorm}
  - {operator: swiglu}
  - {operator: transpose}
search:
  budget: 60s
