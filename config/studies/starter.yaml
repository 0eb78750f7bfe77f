# A study to start from. It takes under a minute:  mcsel run study.yaml
seed: 0
replicates: 500                   # samples D_n drawn at each n; raise it later and only the new ones are computed
n: [64, 256, 1024, 4096]          # a rate needs three or more; add more at any time
# until: {settled: true}          # goes on adding replicates until they have settled every verdict that they can

problem:                          # the distribution P(x, y)
  kind: polynomial                # or linear, network, sine, kink, jump, intervals, table
  coefficients: [0.5, 0.8, 0.6]   # so the true size is 3
  noise: {kind: uniform, sd: 0.5} # or gaussian, student; for class labels, bernoulli or flip

machine:                          # the nested sizes to choose among
  kind: polynomial                # or linear, network (with `hidden` for `d`), intervals
  d: [1, 2, 3, 4, 5, 6]

loss: square                      # or kl, smooth_01

training:                         # gradient descent, or an `optimiser`; its limit is solved for as well
  rate: 0.05
  epochs: 600
  checkpoints: 16
  start: {kind: local, delta: [0.25, 0.5]}  # n^-delta from the best parameters; or {kind: random}

# o is Criterion O over sizes and epochs, o_limit the same at the end of training, and c is Criterion C.
# There are also cv, holdout, o_loo, o_path, aicc, cp and more, and settings such as {kind: c, mu: 0}.
criteria: [o, o_limit, c, aic, bic]
