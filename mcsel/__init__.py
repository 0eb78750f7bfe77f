"""A Monte Carlo laboratory for choosing a learning machine's size and stopping time."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcsel import bounds as bounds
    from mcsel import elementary as elementary
    from mcsel import export as export
    from mcsel import figures as figures
    from mcsel import vc as vc
    from mcsel.criteria.base import Candidates as Candidates
    from mcsel.criteria.base import Criterion as Criterion
    from mcsel.custom.conformance import check_part as check_part
    from mcsel.custom.machines import ArrayMachine as ArrayMachine
    from mcsel.custom.machines import JaxMachine as JaxMachine
    from mcsel.errors import InputError as InputError
    from mcsel.families import Family as Family
    from mcsel.losses import Loss as Loss
    from mcsel.machines import Linear as Linear
    from mcsel.machines import Network as Network
    from mcsel.machines import Polynomial as Polynomial
    from mcsel.problems.base import Population as Population
    from mcsel.problems.base import Problem as Problem
    from mcsel.problems.generated import SignalProblem as SignalProblem
    from mcsel.problems.noise import AdditiveNoise as AdditiveNoise
    from mcsel.problems.noise import Noise as Noise
    from mcsel.results import open_evidence as open_evidence
    from mcsel.results import open_summary as open_summary
    from mcsel.results import open_trace as open_trace
    from mcsel.results import read_verdicts as read_verdicts
    from mcsel.selection.estimators import CriterionClassifier as CriterionClassifier
    from mcsel.selection.estimators import CriterionRegressor as CriterionRegressor
    from mcsel.selection.model import load_model as load_model
    from mcsel.simulation.replay import replay as replay
    from mcsel.training.interface import trace as trace
    from mcsel.training.status import Status as Status

__version__ = "0.3.0"

# Imported on first use, so that the command line and the Snakefile start without numba or xarray.
_MODULES = ("bounds", "elementary", "export", "figures", "vc")
_NAMES = {
    "criteria.base": ("Candidates", "Criterion"),
    "custom.conformance": ("check_part",),
    "custom.machines": ("ArrayMachine", "JaxMachine"),
    "errors": ("InputError",),
    "families": ("Family",),
    "losses": ("Loss",),
    "machines": ("Linear", "Network", "Polynomial"),
    "problems.base": ("Population", "Problem"),
    "problems.generated": ("SignalProblem",),
    "problems.noise": ("AdditiveNoise", "Noise"),
    "results": ("open_evidence", "open_summary", "open_trace", "read_verdicts"),
    "selection.estimators": ("CriterionClassifier", "CriterionRegressor"),
    "selection.model": ("load_model",),
    "simulation.replay": ("replay",),
    "training.interface": ("trace",),
    "training.status": ("Status",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = [*_MODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"mcsel.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'mcsel' has no attribute {name!r}")
    return getattr(import_module(f"mcsel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
