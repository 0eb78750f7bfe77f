replicates: 4
n: [64]
problem: {kind: sine, noise: {kind: uniform, sd: 0.1}}
machine: {class: "two_layers.py:TwoLayers", widths: [1, 2]}
training: {rate: 0.05, epochs: 2000, checkpoints: 6, start: {kind: random, scale: 2}}
criteria: [o, o_loo]
