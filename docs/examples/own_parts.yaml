replicates: 100
n: [64, 256, 1024]
problem: {class: "parts.py:Runge", sharpness: 9, noise: {kind: uniform, sd: 0.1}}
machine: {kind: polynomial, d: [1, 3, 5, 7, 9]}
loss: {class: "parts.py:PseudoHuber"}
training: {rate: 0.1, epochs: 200, checkpoints: 8}
criteria: [o, {class: "parts.py:Shibata", label: shibata}]
