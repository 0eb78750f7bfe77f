"""Environment variables that the workflow's processes set for each other."""

# How steps learn who started them, and where to run tasks. As rule parameters, these would trigger reruns.
DRIVER_VARIABLE, CLUSTER_VARIABLE = "MCSEL_DRIVER", "MCSEL_CLUSTER"
# Set by `mcsel run`, which prints the verdicts itself, whether or not there was anything to do.
QUIET_VARIABLE = "MCSEL_QUIET"
# Snakemake sets these to a rule's threads, and the last bits of a decomposition depend on them.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
