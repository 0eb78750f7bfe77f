# A ReLU network with two hidden layers, trained by Adam on minibatches. Which epoch and width should it get: those of
# the path complexity, which holds out no data, or those of a hold-out or cross-validation? It needs the `jax` extra.
seed: 24
replicates: 96
n: [100, 400]
problem: {kind: sine, noise: {kind: gaussian, sd: 0.5}}
machine: {kind: network, hidden: [4, 16], layers: 2, activation: relu, output: linear}
curvature: false
training: {optimiser: adam, rate: 0.005, batch: 50, epochs: 300, checkpoints: 10, start: {kind: random, scale: 1.4}}
criteria: [o_path, holdout, cv]
