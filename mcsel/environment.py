"""The environment variables and signals by which the workflow's processes reach each other."""

import signal

# How steps learn who started them, and where to run tasks. As rule parameters, these would trigger reruns.
DRIVER_VARIABLE, CLUSTER_VARIABLE = "MCSEL_DRIVER", "MCSEL_CLUSTER"
# Where steps find the process that has imported the libraries for them.
WARM_VARIABLE = "MCSEL_WARM"
# Set by `mcsel run`, which prints the verdicts itself, whether or not there was anything to do.
QUIET_VARIABLE = "MCSEL_QUIET"

# For every process that computes.
COMPUTING = {
    # Snakemake sets these to a rule's threads, and the last bits of a decomposition depend on them.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc would hand each freed array back to the system, and fault its pages in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def heeded_signals() -> list[signal.Signals]:
    """Those that ask for a stop, but not one that was set to be ignored, as by nohup."""
    return [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
