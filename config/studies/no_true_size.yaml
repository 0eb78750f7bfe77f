# Is Criterion C worse than Criterion O when every larger size is a little better? polynomial.yaml has the
# other case. The loss is the Gaussian negative log-likelihood, for which mu = 2 makes Criterion C MDL.
seed: 9
replicates: 2000
n: [256, 1024, 4096, 16384]
problem:
  kind: kink
  noise: {kind: gaussian, sd: 0.5}
machine: {kind: polynomial, d: [2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24]}
loss: kl
training: {rate: 0.02, epochs: 600, checkpoints: 12, start: {kind: local, delta: [0.5]}}
criteria: [o, o_limit, c, aic, bic]
keep_theta: 16
