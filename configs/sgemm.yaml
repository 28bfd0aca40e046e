# f32, with the arithmetic as a gene: the result is a front of speed against error.
# Without a max_error, the best is the fastest point within twice the error of cuBLAS's SGEMM.
operator: sgemm
shapes:
  - {M: 4096, N: 4096, K: 4096}
search:
  budget: 60s
