# A real table with a class label: scikit-learn's Wisconsin breast cancer data (Wolberg, Street and Mangasarian).
# Small samples are often separable, so that logistic regression has no limit. Does stopping early help?
seed: 14
replicates: 400
n: [50, 200, 800]
problem:
  kind: table
  dataset: breast_cancer
  positive: 0   # malignant
  features: [worst radius, worst smoothness, worst texture, mean concavity, mean symmetry, texture error]
machine: {kind: linear, d: [2, 3, 4, 5, 6, 7], output: logistic}
loss: kl
training: {rate: 1, epochs: 2000, checkpoints: 14, start: {kind: random}}
criteria: [o, o_loo, o_limit, c, aic, cv]
