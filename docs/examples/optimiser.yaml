replicates: 50
n: [200]
problem: {kind: sine, noise: {kind: gaussian, sd: 0.3}}
machine: {kind: network, hidden: [4], output: linear}
training: {rate: 0.01, epochs: 100, batch: 20, start: random, optimiser: {class: "optimiser.py:RMSprop", kept: 0.9}}
criteria: [o_path, holdout]
