# Least squares from far fewer parameters than examples to four times as many. The error peaks at d = n and then falls
# again. Which estimates of the error follow it there?
seed: 21
replicates: 1000
n: [40]
problem:
  kind: linear
  x: {kind: gaussian}
  coefficients: {kind: decaying, inputs: 160, power: 0.1}
  snr: 10
  noise: {kind: gaussian, sd: 1}
machine:
  kind: linear
  intercept: false
  d_over_n: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 1.15, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4]
criteria: [o_limit, o_loo, cv, holdout, cp, fpe, gcv]
