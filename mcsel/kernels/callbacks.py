"""Kernels that hand each tile to a machine written in Python. Its workspace says which machine that is."""

from typing import Any
from weakref import WeakValueDictionary

import numba
import numpy as np

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import BACKWARD, FORWARD, GRAM, JACOBIAN, kernel

_machines: WeakValueDictionary[int, Any] = WeakValueDictionary()


def workspace_naming(machine: Any, examples: int) -> Floats:
    """Compiled code can pass on a number, but not an object."""
    _machines[id(machine)] = machine
    return np.full((1, examples), id(machine)).view(float)


def _named(work: Floats) -> Any:
    return _machines[int(work.view(np.int64)[0, 0])]


def _gram(theta: Floats, x: Floats, work: Floats, factors: Floats, slopes: Floats, out: Floats) -> None:
    rows = _named(work).jacobian(theta, x.T)
    out += rows.T * factors[:, None] @ rows
    if slopes.size:
        out[0] += _named(work).curvature(theta, x.T, slopes)


@kernel(FORWARD, nogil=False)
def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
    with numba.objmode():
        np.copyto(score, _named(work).value(theta, x.T))


forward_twin = forward


@kernel(BACKWARD, nogil=False)
def backward(theta: Floats, x: Floats, work: Floats, slopes: Floats, gradient: Floats) -> None:
    with numba.objmode():
        np.add(gradient, slopes @ _named(work).jacobian(theta, x.T), gradient)


@kernel(JACOBIAN, nogil=False)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    with numba.objmode():
        np.copyto(rows, _named(work).jacobian(theta, x.T).T)


@kernel(GRAM, nogil=False)
def gram(theta: Floats, x: Floats, work: Floats, factors: Floats, slopes: Floats, out: Floats) -> None:
    with numba.objmode():
        _gram(theta, x, work, factors, slopes, out)
