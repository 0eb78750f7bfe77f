# Theorem 1 assumes plain descent from next to the answer. Here a small network starts at random and is trained in four
# ways. Is the paper's complexity still right to order 1/n? Is the path complexity?
seed: 22
replicates: 1600
n: [200, 400, 800]
problem: {kind: sine, noise: {kind: gaussian, sd: 0.5}}
machine: {kind: network, hidden: [4], output: linear}
training: {rate: 0.1, epochs: 50, checkpoints: 5, start: {kind: random, scale: 2}}
criteria: [o_path, holdout]
until: {most: 12800}
vary:
  method:
    labels: [descent, momentum, adam, minibatches]
    training.optimiser: [descent, momentum, adam, descent]
    training.rate: [0.1, 0.02, 0.02, 0.02]
    training.batch: [null, null, null, 50]
