# A first run: some of the few hundred variants of one template.
# corpus/recordings holds the times of all of them, for machines without a GPU.
operator: transpose
templates: [staged]
shapes:
  - {M: 8192, N: 8192}
search:
  budget: 100
torch: false
