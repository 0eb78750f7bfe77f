"""A Monte Carlo laboratory for choosing a learning machine's size and stopping time."""

import lazy_loader

__version__ = "0.5.0"

# The public names are in __init__.pyi. Each is imported on first use, so that commands start without numba or xarray.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
