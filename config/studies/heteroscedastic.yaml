# Does the effective complexity help where AIC's penalty is wrong? The noise grows as x^4, toward the ends of the interval,
# where high-degree polynomials have most leverage: each useless parameter costs about 2.5 times what AIC charges.
seed: 5
replicates: 4000
n: [256, 1024, 4096, 16384]
problem:
  kind: polynomial
  coefficients: [0.5, 0.8, 0.6]
  noise: {kind: uniform, sd: 0.5, power: 4}
machine: {kind: polynomial, d: [1, 2, 3, 4, 5, 6, 7, 8]}
loss: square
training: {rate: 0.05, epochs: 600, checkpoints: 12, start: {kind: local, delta: [0.5]}}
criteria: [o, o_limit, aic, c, bic]
