# How do Criteria O and C fare against every usual rival, when a small machine is true?
seed: 4
replicates: 2000
n: [64, 256, 1024, 4096]
problem:
  kind: polynomial
  coefficients: [0.5, 0.8, 0.6]
  noise: {kind: gaussian, sd: 0.5}
machine: {kind: polynomial, d: [1, 2, 3, 4, 5, 6, 7, 8]}
loss: square
training: {rate: 0.05, epochs: 600, checkpoints: 12, start: {kind: random}}
criteria:
  - o
  - o_limit
  - o_restricted
  - o_loo
  - c
  - {kind: c, mu: paper}        # the paper's own constant, 8192
  - aic
  - aicc
  - bic
  - hq
  - {kind: penalty, a: 0.25, b: 0, c: 0.5}
  - barron
  - srm
  - holdout
  - {kind: holdout, test: 0.2}  # the lecture note's three-way split
  - cv
