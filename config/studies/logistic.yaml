# Do the claims carry over to classification? Logistic regression on five inputs, of which two matter.
seed: 11
replicates: 1000
n: [256, 1024, 4096]
problem:
  kind: linear
  coefficients: [0.3, 2, -1.5, 0, 0, 0]
  noise: {kind: bernoulli}
machine: {kind: linear, d: [1, 2, 3, 4, 5, 6], output: logistic}
loss: kl
training: {rate: 2, epochs: 200, checkpoints: 12, start: {kind: local, delta: [0.5]}}
criteria: [o, o_limit, o_loo, c, aic, bic, srm]
