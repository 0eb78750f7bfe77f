# The paper's network as a classifier, from random starts, with one label in ten flipped.
# Which criterion finds the size and the stopping time that give the fewest wrong labels?
seed: 12
replicates: 100
n: [100, 400, 1600]
problem:
  kind: network
  inputs: 2
  theta: [3, 0, 0.6, 0.6, 0, 3, -0.6, -0.6, 0]
  noise: {kind: flip, rate: 0.1}
  points: 2048
machine: {kind: network, hidden: [1, 2, 4], output: tanh}
loss: kl
training: {rate: 0.2, epochs: 2000, checkpoints: 12, start: {kind: random}}
criteria: [o, o_loo, o_limit, c, holdout, cv]
