"""Functions for losses, outputs and optimisers. They serve NumPy, JAX and compiled code alike."""

from typing import Any

import numpy as np


def _library(x: Any) -> Any:
    return x.__array_namespace__() if hasattr(x, "__array_namespace__") else np


def tanh(x: Any) -> Any:
    return _library(x).tanh(x)


def exp(x: Any) -> Any:
    """e^x, with x held within ±708 so that it neither overflows nor vanishes."""
    return _library(x).exp(_library(x).clip(x, -708, 708))


def softplus(x: Any) -> Any:
    """ln(1 + e^x)."""
    return _library(x).logaddexp(0.0, x)


def sqrt(x: Any) -> Any:
    return _library(x).sqrt(x)
