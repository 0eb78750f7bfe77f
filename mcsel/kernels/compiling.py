"""How kernels are compiled, and the types through which they call each other."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numba
from numba import types
from numba.extending import register_jitable

from mcsel.base.arrays import Floats
from mcsel.kernels.caching import cached, unique_name

Function = Callable[..., Any]

VECTOR, MATRIX, CUBE, STACK = (types.Array(types.float64, rank, "C") for rank in (1, 2, 3, 4))
INDICES = types.Array(types.int64, 1, "C")

# Machines, losses and optimisers reach the shared loops as function pointers, so those are compiled once for them all.
# An example's entry in `slopes` is its weight times the derivative of its loss in its score s.
FORWARD = types.void(VECTOR, MATRIX, MATRIX, VECTOR)  # theta, x, work -> score
BACKWARD = types.void(VECTOR, MATRIX, MATRIX, VECTOR, VECTOR)  # theta, x, work, slopes -> gradient +=
JACOBIAN = types.void(VECTOR, MATRIX, MATRIX, MATRIX)  # theta, x, work -> rows
# theta, x, work, factors, slopes ->
# a lower triangle += Σ factor ∇s ∇sᵀ for each row of factors; the first, Σ slope ∇²s, unless `slopes` is empty
GRAM = types.void(VECTOR, MATRIX, MATRIX, MATRIX, VECTOR, CUBE)
SLOPES = types.void(VECTOR, VECTOR, VECTOR, types.float64, VECTOR)  # y, weight, score, setting, scratch -> score
TERMS = types.void(VECTOR, VECTOR, types.float64, MATRIX)  # y, score, setting -> ψ, ψ′, ψ″, q, q′, q″
# theta, gradient, memory, settings, decay -> theta, memory, and a gradient of 0 for the next step
UPDATE = types.void(VECTOR, VECTOR, MATRIX, VECTOR, types.float64)
SPECTRA = types.void(CUBE, MATRIX, CUBE)  # symmetric matrices -> ascending eigenvalues, eigenvectors as rows
# What every pass over the points takes: the x, y and weight of `Points`, the machine's workspace, the loss's setting.
Inputs = tuple[Floats, Floats, Floats, Floats, float]
INPUTS = types.Tuple((STACK, CUBE, CUBE, MATRIX, types.float64))

# Sums may be reordered, which vectorises them. NaN and inf keep their meaning, or divergence would be hidden.
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy", "nogil": True}

_INLINED = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Code that neither makes nor returns an array need not count references to them, which takes a lock each time.
helper = numba.njit(_nrt=False, **_INLINED)
array_helper = numba.njit(_nrt=True, **_INLINED)
# Lets kernels call a function that is written in plain Python elsewhere.
compilable = cache(register_jitable(forceinline=True, **OPTIONS))


def kernel(signature: Any, inlines: Sequence[Function] = (), **options: bool) -> Callable[[Function], Function]:
    """Compile a function, or load it from the disk cache. `inlines` are its callees from outside this folder."""

    def compile_function(function: Function) -> Function:
        # A user's function can call or read anything, so no cache entry could be trusted to be current.
        if cacheable := all(inlined.__module__.startswith("mcsel.") for inlined in inlines):
            function.__qualname__ = unique_name(function, inlines, options)
        dispatcher = numba.njit(**OPTIONS | options)(function)
        with cached(dispatcher) if cacheable else nullcontext():
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    return compile_function


def over_points(result: Any, pointers: Sequence[Any], *others: Any) -> Callable[[Function], Function]:
    """Like `kernel`, for one that takes kernels of these signatures, then `Inputs`, then the other arguments."""
    return kernel(result(*map(types.FunctionType, pointers), INPUTS, *others))


class Pointer(types.WrapperAddressProtocol):
    """A kernel as an argument of another. numba would look up a plain one's address and type anew at every call."""

    def __init__(self, compiled: Any) -> None:
        (result,) = compiled.overloads.values()
        self._compiled, self._numba_type_ = compiled, types.FunctionType(result.signature)
        self._address = types.CompileResultWAP(result).__wrapper_address__()

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)

    def __wrapper_address__(self) -> int:
        return self._address

    def signature(self) -> Any:
        return self._numba_type_.signature


def pointer(
    signature: Any, inlines: Sequence[Function] = (), *, makes_arrays: bool = False
) -> Callable[[Function], Function]:
    """Like `kernel`, for one that is passed to another. It must not raise."""
    return lambda function: Pointer(kernel(signature, inlines, _nrt=makes_arrays)(function))
