# f32, against a device copy, and PyTorch where it is installed.
operator: transpose
shapes:
  - {M: 8192, N: 8192}
search:
  budget: 20s
