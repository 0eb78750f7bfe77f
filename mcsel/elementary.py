"""Functions for use in losses and outputs. Here they are NumPy's; compiled code gets vectorisable versions."""

from typing import Any

import numpy as np


def tanh(x: Any) -> Any:
    return np.tanh(x)
