# The spaces that warpsmith-steering replays. Record them with:
#   warpsmith tune bench/spaces/steering.yaml --record bench/spaces/steering.csv.gz
workload:
  - {operator: softmax}
  - name: gemm on mma.sync
    operator: gemm
    templates: portable
    shape: {M: 2048, N: 2048, K: 2048}
    space: {BM: [128, 64], BN: [128, 64], BK: [32, 64], WM: [64, 32], WN: [32, 64], GROUP: 8, STAGES: [3, 2], a_layout: [plain, xor], b_layout: [plain, xor]}
search: {strategy: exhaustive, budget: 10000}
torch: false
