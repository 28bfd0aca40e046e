operator: rowsum.op
templates: [naive.kern]
shape: {M: 32768, N: 4096}
search:
  budget: 10s
