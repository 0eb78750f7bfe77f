# Does Theorem 1 hold for the paper's smooth 0-1 loss, in noise with heavy tails? The loss is bounded,
# so outliers barely move it.
seed: 10
replicates: 400
n: [256, 1024, 4096]
problem:
  kind: polynomial
  coefficients: [0.5, 0.8, 0.6]
  noise: {kind: student, df: 3, sd: 0.5}
  nodes: 48
machine: {kind: polynomial, d: [3, 4, 5, 6]}
loss: {kind: smooth_01, alpha: 1}
training: {rate: 0.1, epochs: 400, checkpoints: 12, start: {kind: local, delta: [0.5]}}
criteria: [o, o_limit, c, barron]
