"""Eigenvectors of matrices that are too large for the lanes."""

import numpy as np

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import SPECTRA, pointer


@pointer(SPECTRA, makes_arrays=True)
def spectra_by_lapack(matrices: Floats, values: Floats, vectors: Floats) -> None:
    """For finite matrices."""
    for k in range(len(matrices)):
        found, columns = np.linalg.eigh(matrices[k])
        for i in range(len(found)):
            values[k, i] = found[i]
            for j in range(len(found)):
                vectors[k, i, j] = columns[j, i]
