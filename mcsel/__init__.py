"""A Monte Carlo laboratory for choosing a learning machine's size and stopping time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcsel.errors import InputError as InputError
    from mcsel.machines import Linear as Linear
    from mcsel.machines import Network as Network
    from mcsel.machines import Polynomial as Polynomial
    from mcsel.results import open_summary as open_summary
    from mcsel.results import open_trace as open_trace
    from mcsel.training.interface import trace as trace
    from mcsel.training.status import Status as Status

__version__ = "0.1.0"

# Imported on first use, so that the command line and the Snakefile start without numba or xarray.
_HOMES = {
    "InputError": "errors",
    "Linear": "machines",
    "Network": "machines",
    "Polynomial": "machines",
    "Status": "training.status",
    "open_summary": "results",
    "open_trace": "results",
    "trace": "training.interface",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcsel' has no attribute {name!r}")
    return getattr(import_module(f"mcsel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
