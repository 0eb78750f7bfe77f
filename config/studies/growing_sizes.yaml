# Is Criterion O still optimal when sizes grow as n^(1/3), as the paper's footnote says? The target is smooth,
# and in no finite machine.
seed: 8
replicates: 2000
n: [216, 1000, 4096, 15625]
problem:
  kind: sine
  noise: {kind: uniform, sd: 0.5}
machine:
  kind: polynomial
  d: [2, 4, 6, 8, 10, 12, 16, 20, 25]
  grow: {power: 1/3}
loss: square
training: {rate: 0.05, epochs: 600, checkpoints: 16, start: {kind: local, delta: [0.25, 0.5]}}
criteria: [o, o_limit, c]
keep_theta: 16
