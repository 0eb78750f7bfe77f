"""What a study will cost, measured on a few of its replicates."""

import time
import tracemalloc
from typing import NamedTuple

import numpy as np
import psutil
from numcodecs import Blosc

from mcsel.base.threads import one_blas_thread
from mcsel.simulation.laboratory import Laboratory
from mcsel.study.costs import seconds_per_replicate
from mcsel.study.definition import Study

PILOT_SECONDS = 0.3


class Cost(NamedTuple):
    """Of one replicate."""

    seconds: float
    theta_bytes: float
    other_bytes: float


class Pilot(NamedTuple):
    by_n: dict[int, Cost]
    worker_bytes: int


def run_pilot(study: Study, block: int, seconds: float = PILOT_SECONDS) -> Pilot:
    """It spends about these `seconds` at each n."""
    by_n = {}
    with one_blas_thread():
        laboratory = Laboratory(study)
        laboratory.simulate(study.n[0], range(1))  # Loads the kernels.
        resting = psutil.Process().memory_info().rss
        for n in study.n:
            count = int(np.clip(seconds / seconds_per_replicate(study, n), 2, max(2, block)))
            laboratory.simulate(n, range(1))
            began = time.perf_counter()
            curves = laboratory.simulate(n, range(count))
            spent = time.perf_counter() - began
            stored = {name: len(Blosc("lz4", 3).encode(values)) / count for name, values in curves.items()}
            by_n[n] = Cost(spent / count, stored.pop("theta"), sum(stored.values()))
        tracemalloc.start()
        laboratory.simulate(study.n[-1], range(count))
        replicate_bytes = sum(values.nbytes for values in curves.values()) // count
        # A whole block's results are held, joined and compressed at once.
        peak = tracemalloc.get_traced_memory()[1] + 3 * block * replicate_bytes
        tracemalloc.stop()
    return Pilot(by_n, resting + peak)
