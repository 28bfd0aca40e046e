# A first run: some of the few hundred variants of one template.
operator: transpose
templates: [staged]
shapes:
  - {M: 8192, N: 8192}
search:
  budget: 100
torch: false
