# A real table as the population: the 442 patients of scikit-learn's diabetes data (Efron et al. 2004).
# A linear machine adds the columns in this order, after a constant. No size is "true" here.
seed: 3
replicates: 800
n: [64, 256, 1024, 4096, 16384]
problem:
  kind: table
  dataset: diabetes
  features: [bmi, s5, bp, s3, sex, s1, s2, s4, s6, age]
machine: {kind: linear, d: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]}
loss: square
training:
  rate: 0.1
  epochs: 3000
  checkpoints: 24
  start: {kind: local, delta: [0.25, 0.5], radius: 1}
criteria: [o, o_limit, c]
