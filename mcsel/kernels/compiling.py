"""How kernels are compiled and cached, and the types through which they call each other."""

import hashlib
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
from numba import types

Function = Callable[..., Any]

VECTOR, MATRIX, CUBE, STACK = (types.Array(types.float64, rank, "C") for rank in (1, 2, 3, 4))
INDICES = types.Array(types.int64, 1, "C")

# Machines and losses reach the engine as function pointers, so that it is compiled once for all of them.
FORWARD = types.void(VECTOR, MATRIX, MATRIX, VECTOR)  # theta, x, work -> score
BACKWARD = types.void(VECTOR, MATRIX, MATRIX, VECTOR, VECTOR)  # theta, x, work, pull -> gradient +=
JACOBIAN = types.void(VECTOR, MATRIX, MATRIX, MATRIX)  # theta, x, work -> rows
CURVATURE = types.void(VECTOR, MATRIX, MATRIX, VECTOR, MATRIX)  # theta, x, work, pull -> lower triangle +=
PULL = types.void(VECTOR, VECTOR, VECTOR, types.float64)  # y, weight, score, setting -> pull, in place of score
TERMS = types.void(VECTOR, VECTOR, types.float64, MATRIX)  # y, score, setting -> ψ, ψ′, ψ″, q, q′, q″

# Sums may be reordered, which vectorises them. NaN and inf keep their meaning, or divergence would be hidden.
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy", "nogil": True}

helper = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)


def kernel(signature: Any, inlines: Iterable[Function] = ()) -> Callable[[Function], Function]:
    """Compile a function, or load it from the disk cache. `inlines` are its callees from outside this folder."""

    def compile_function(function: Function) -> Function:
        # numba checks only the function's own file; a cache entry named after all sources cannot go stale.
        sources = [*sorted(Path(__file__).parent.glob("*.py")), *(Path(inspect.getfile(f)) for f in inlines)]
        digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
        digest.update(" ".join(f.__qualname__ for f in inlines).encode())
        function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:12]}"
        dispatcher = numba.njit(**OPTIONS)(function)
        try:
            dispatcher.enable_caching()
        except RuntimeError:
            pass  # No writable cache folder: compile in every process.
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    return compile_function
