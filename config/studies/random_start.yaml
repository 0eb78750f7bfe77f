# Practice rather than theory: networks from random starts on few examples.
# Can one training run (o, o_loo) choose as well as cross-validation, which takes six?
seed: 13
replicates: 200
n: [50, 200, 800]
problem:
  kind: sine
  noise: {kind: gaussian, sd: 0.3}
machine: {kind: network, hidden: [1, 2, 4, 8], output: linear}
loss: square
training: {rate: 0.05, epochs: 3000, checkpoints: 16, start: {kind: random, scale: 2}}
criteria: [o, o_loo, o_restricted, holdout, {kind: holdout, refit: false}, cv]
