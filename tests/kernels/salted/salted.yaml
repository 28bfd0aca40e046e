operator: transpose
templates: [salted.kern]
shapes:
  - {M: 4096, N: 4096}
search:
  strategy: exhaustive
  budget: 100
  timeout: 1s
torch: false
