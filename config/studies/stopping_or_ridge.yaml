# Two remedies for overfitting, in least squares on 40 correlated inputs: stop early, or penalise the weights.
seed: 23
replicates: 400
n: [30, 60, 240]
problem:
  kind: linear
  x: {kind: gaussian, correlation: 0.5}
  coefficients: {kind: decaying, inputs: 40, power: 0.5}
  snr: 2
  noise: {kind: gaussian, sd: 1}
machine: {kind: linear, d: [40], intercept: false}
training: {rate: 0.01, epochs: 5000, start: zero, decay: [0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4]}
criteria:
  - {kind: o_loo, search: epochs, label: loo_stopping}
  - {kind: o_loo, search: decays, label: loo_ridge}
  - {kind: o_loo, label: loo_both}
  - {kind: o_path, search: epochs, label: path_stopping}
  - {kind: o, search: epochs, label: o_stopping}
