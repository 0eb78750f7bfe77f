"""The cheapest way to label a row of cells 0 or 1 with a limited number of switches, by dynamic programming."""

import numpy as np
from numba import types

from mcsel.base.arrays import Floats, Integers
from mcsel.kernels.compiling import INDICES, MATRIX, VECTOR, kernel


@kernel(types.Tuple((VECTOR, types.int8[:, ::1]))(MATRIX, INDICES))
def cheapest_labels(cost: Floats, limits: Integers) -> tuple[Floats, Integers]:
    """For each of the ascending `limits` on switches, the least Σ cost[cell, label], and labels that reach it."""
    cells, most = len(cost), limits[-1]
    # least[k, label]: of the labellings so far that have at most k switches and end in this label.
    least = np.zeros((most + 1, 2))
    switched = np.zeros((cells, most + 1, 2), np.bool_)
    for cell in range(cells):
        for k in range(most, -1, -1):
            for label in range(2):
                if k and least[k - 1, 1 - label] < least[k, label]:
                    least[k, label], switched[cell, k, label] = least[k - 1, 1 - label], True
                least[k, label] += cost[cell, label]
    totals, labels = np.empty(len(limits)), np.empty((len(limits), cells), np.int8)
    for row in range(len(limits)):
        k = limits[row]
        totals[row] = min(least[k, 0], least[k, 1])
        while k and min(least[k - 1, 0], least[k - 1, 1]) <= totals[row]:
            k -= 1  # Of equally cheap labellings, one with the fewest switches.
        label = int(least[k, 1] < least[k, 0])
        for cell in range(cells - 1, -1, -1):
            labels[row, cell] = label
            if switched[cell, k, label]:
                k, label = k - 1, 1 - label
    return totals, labels
