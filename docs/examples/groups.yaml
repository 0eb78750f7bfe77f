replicates: 200
n: [50, 200]
problem: {class: "groups.py:Groups", means: [2, 1, 0.3, 0]}
machine: {kind: linear, d: [1, 2, 3, 4], intercept: false}
criteria: [cp, bic]
