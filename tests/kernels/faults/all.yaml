# Kernels with one planted fault each, named after it, and their cured twins.
workload:
  - {name: bank_conflicts, operator: transpose, templates: bank_conflicts.kern, space: {FAULT: 1}}
  - {name: bank_conflicts cured, operator: transpose, templates: bank_conflicts.kern, space: {FAULT: 0}}
  - {name: uncoalesced, operator: scale, templates: uncoalesced.kern, space: {FAULT: 1}}
  - {name: uncoalesced cured, operator: scale, templates: uncoalesced.kern, space: {FAULT: 0}}
  - {name: spills, operator: softmax, templates: spills.kern, space: {FAULT: 1}}
  - {name: spills cured, operator: softmax, templates: spills.kern, space: {FAULT: 0}}
  - {name: low_occupancy, operator: scale, templates: low_occupancy.kern, space: {FAULT: 1}}
  - {name: low_occupancy cured, operator: scale, templates: low_occupancy.kern, space: {FAULT: 0}}
  - {name: idle_sms, operator: scale, templates: idle_sms.kern, space: {FAULT: 1}}
  - {name: idle_sms cured, operator: scale, templates: idle_sms.kern, space: {FAULT: 0}}
  - {name: tail_wave, operator: scale, templates: tail_wave.kern, space: {FAULT: 1}}
  - {name: tail_wave cured, operator: scale, templates: tail_wave.kern, space: {FAULT: 0}}
  - {name: repeated_traffic, operator: scale, templates: repeated_traffic.kern, space: {FAULT: 1}}
  - {name: repeated_traffic cured, operator: scale, templates: repeated_traffic.kern, space: {FAULT: 0}}
  - {name: off_tensor_cores, operator: gemm, templates: off_tensor_cores.kern, shape: &gemm {M: 2048, N: 2048, K: 1024}}
  - {name: off_tensor_cores cured, operator: gemm, templates: portable, shape: *gemm, space: {a_layout: xor, b_layout: xor}}
search: {budget: 1}
torch: false
