"""Kernels that hand each block to a machine written in Python."""

import threading

import numba

from mcsel.base.arrays import Floats
from mcsel.kernels.compiling import BACKWARD, FORWARD, GRAM, JACOBIAN, kernel

# The machine whose kernels this thread asked for last. The engine's signature has no room for an object.
calling = threading.local()


def _value(theta: Floats, x: Floats, score: Floats) -> None:
    score[:] = calling.machine.value(theta, x.T)


def _jacobian(theta: Floats, x: Floats, rows: Floats) -> None:
    rows[:] = calling.machine.jacobian(theta, x.T).T


def _gradient(theta: Floats, x: Floats, pull: Floats, gradient: Floats) -> None:
    gradient += pull @ calling.machine.jacobian(theta, x.T)


def _gram(theta: Floats, x: Floats, factors: Floats, pull: Floats, out: Floats) -> None:
    rows = calling.machine.jacobian(theta, x.T)
    out += rows.T * factors[:, None] @ rows
    if pull.any():
        out[0] += calling.machine.curvature(theta, x.T, pull)


@kernel(FORWARD, nogil=False)
def forward(theta: Floats, x: Floats, work: Floats, score: Floats) -> None:
    with numba.objmode():
        _value(theta, x, score)


@kernel(BACKWARD, nogil=False)
def backward(theta: Floats, x: Floats, work: Floats, pull: Floats, gradient: Floats) -> None:
    with numba.objmode():
        _gradient(theta, x, pull, gradient)


@kernel(JACOBIAN, nogil=False)
def jacobian(theta: Floats, x: Floats, work: Floats, rows: Floats) -> None:
    with numba.objmode():
        _jacobian(theta, x, rows)


@kernel(GRAM, nogil=False)
def gram(theta: Floats, x: Floats, work: Floats, factors: Floats, pull: Floats, out: Floats) -> None:
    with numba.objmode():
        _gram(theta, x, factors, pull, out)
