# The lecture note: does the VC bound hold over a whole class, how loose is it, and how well does
# structural risk minimisation choose? Labels on an interval switch three times, and 15% are flipped.
seed: 15
replicates: 1000
n: [50, 200, 800, 3200]
problem:
  kind: intervals
  switches: [-0.5, 0.1, 0.4]
  noise: {kind: flip, rate: 0.15}
machine: {kind: intervals, switches: [0, 1, 2, 3, 4, 5, 7, 9]}
loss: zero_one
criteria: [srm, barron, bic, holdout, {kind: holdout, test: 0.2}, cv]
