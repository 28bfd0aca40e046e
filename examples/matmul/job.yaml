# A C++ template, checked against a second kernel.
kernel:
  file: matmul.cu
  name: example::matmul<half, TILE, ROWS>
  dims: {N: 2048}
  arguments:
    - {name: c, type: f16, shape: [N, N], role: out}
    - {name: a, type: f16, shape: [N, N]}
    - {name: b, type: f16, shape: [N, N]}
    - {name: size, type: i32, value: N}
  grid: [N / TILE, N / TILE]
  block: [TILE, TILE / ROWS]
  flops: 2 * N * N * N
  reference: {name: example::naive, grid: [N / 64, N], block: 64}
space:
  TILE: [16, 32, 64]
  ROWS: [1, 2, 4, 8, 16]
  UNROLL: [4, 1, 16, 64]
constraints:
  - N % 64 == 0
  - TILE * TILE / ROWS >= 32 && TILE * TILE / ROWS <= 1024
search:
  budget: 50
