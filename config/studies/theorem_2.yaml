# Theorem 2's own setting: no finite size is true, and sizes reach n - 1.
# Is Criterion C consistent there, is Criterion O not, and does restricting O to J' mend it?
seed: 7
replicates: 200
n: [32, 128, 512]
problem:
  kind: kink
  noise: {kind: uniform, sd: 0.5}
machine:
  kind: polynomial
  d: [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 31, 44, 64, 96, 127, 256, 511]
  grow: {power: 1}
loss: square
training: {rate: 0.001, epochs: 20000, checkpoints: 6, start: {kind: random}}
criteria: [o_limit, o_restricted, c]
keep_theta: 16
