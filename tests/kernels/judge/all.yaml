# Every kernel in this folder. The first line of each says what the judge must make of it:
#   // STATUS [on the emulator | on a GPU]: text that the reason must hold
workload:
  - {operator: triple}
  - {operator: weights}
  - {operator: totals}
  - {operator: peaks}
  - {operator: update}
  - {operator: large}
  - {operator: blend}
search:
  timeout: 3s
