# With no reference, the default variant says what is right.
kernel:
  file: convolution.cu
  name: convolve
  dims: {H: 4096, W: 4096}
  varies: [H, W]
  arguments:
    - {name: output, type: f32, shape: [H, W], role: out}
    - {name: input, type: f32, shape: [H + 8, W + 8]}
    - {name: height, type: i32, value: H}
    - {name: width, type: i32, value: W}
    - {name: filter, type: f32, shape: [9, 9], role: constant}
  grid: ["cdiv(W, BLOCK_X * TILE_X)", "cdiv(H, BLOCK_Y * TILE_Y)"]
  block: [BLOCK_X, BLOCK_Y]
  flops: 2 * 81 * H * W
space:
  BLOCK_X: [32, 16, 64, 128]
  BLOCK_Y: [4, 1, 2, 8]
  TILE_X: [1, 2, 4]
  TILE_Y: [1, 2, 4, 8]
constraints:
  - (BLOCK_X * TILE_X + 8) * (BLOCK_Y * TILE_Y + 8) * 4 <= 48 * 1024
search:
  budget: 100
