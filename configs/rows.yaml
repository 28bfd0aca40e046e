# The operators that memory bounds, against a device copy, and PyTorch where it is installed.
workload:
  - {operator: rmsnorm}
  - {operator: layernorm}
  - {operator: swiglu}
  - {operator: rope}
search:
  budget: 40s
