# Networks that meet the paper's assumptions at every width: the teacher has three units that point different ways,
# and no student is wider than it. Does Criterion O choose the right width when none is useless?
seed: 17
replicates: 200
n: [2000, 4000, 8000]
problem:
  kind: network
  inputs: 2
  output: linear
  theta: [4, 0, 0, 1, 0, 4, 0, 0.5, 3, -3, 0, 0.25, 0]
  noise: {kind: uniform, sd: 0.05}
machine: {kind: network, hidden: [1, 2, 3], output: linear}
loss: square
training: {rate: 0.2, epochs: 1000, checkpoints: 12, start: {kind: local, delta: [0.5]}}
criteria: [o, o_limit, c]
until: {settled: true, most: 1600}
keep_theta: 16
