seed: 1
replicates: 24
n: [32, 128]
problem:
  kind: polynomial
  coefficients: [0.5, 0.8, 0.6]
  noise: {kind: uniform, sd: 0.5}
machine: {kind: polynomial, d: [2, 3, 4, 5]}
training: {rate: 0.05, epochs: 600, checkpoints: 12, start: {kind: local, delta: [0.25, 0.5]}}
