kind: slurm
jobs: 2               # kept in the queue or running
cores: 1              # workers in each job
walltime: "01:00:00"  # a job that reaches it is replaced
options: {}           # for dask-jobqueue, such as {queue: short, account: lab, interface: ib0}
