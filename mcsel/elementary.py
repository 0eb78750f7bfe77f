"""Functions for use in losses and outputs. Here they are NumPy's; compiled code gets vectorisable versions."""

from typing import Any

import numpy as np


def tanh(x: Any) -> Any:
    return np.tanh(x)


def exp(x: Any) -> Any:
    """e^x, with x held within ±708 so that it neither overflows nor vanishes."""
    return np.exp(np.clip(x, -708, 708))


def softplus(x: Any) -> Any:
    """ln(1 + e^x)."""
    return np.logaddexp(0, x)
