# bf16, against a device copy, and PyTorch where it is installed.
operator: softmax
shapes:
  - {M: 16384, N: 4096}
search:
  budget: 20s
