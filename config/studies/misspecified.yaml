# Does Theorem 1 survive a machine that is wrong at every size? Polynomials fit a step, in little noise,
# so that the residuals are mostly misfit and are largest at the step.
seed: 6
replicates: 2000
n: [256, 1280, 5120, 20480]
problem:
  kind: jump
  noise: {kind: uniform, sd: 0.05}
machine: {kind: polynomial, d: [1, 2, 3, 4, 6, 8, 10, 12, 16]}
loss: square
training: {rate: 0.05, epochs: 600, checkpoints: 12, start: {kind: local, delta: [0.5]}}
criteria: [o, o_limit, o_loo, aic, c]
