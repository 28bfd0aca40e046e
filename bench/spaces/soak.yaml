# What bench/soak.py runs. Some variants of the last job crash, hang or answer wrongly.
sweep:
  - gemms.yaml
  - ../../configs/llama3-8b-block.yaml
  - ../../configs/sgemm.yaml
  - ../../tests/kernels/salted/salted.yaml
budget: 8m
