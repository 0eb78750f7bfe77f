# The lecture note's first theorem: does the finite-class bound hold, and how loose is it?
# The classifiers are thresholds on a grid of 50 cells, facing either way: 100 of them.
seed: 16
replicates: 4000
n: [25, 100, 400, 1600]
problem:
  kind: intervals
  switches: [0.2]
  noise: {kind: flip, rate: 0.3}
machine: {kind: intervals, switches: [0, 1], grid: 50}
loss: zero_one
criteria: [srm, holdout]
claims: {eta: 0.05}
