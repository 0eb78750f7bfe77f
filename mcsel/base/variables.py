"""Every per-replicate variable. The store, its costs, what criteria may read and the reference follow from this."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mcsel.base.statuses import Status

if TYPE_CHECKING:
    import xarray as xr

CELL = ("n", "delta", "replicate", "d", "t")

COORDINATES = {
    "n": ("sample size", "The number of examples in D_n."),
    "delta": ("start exponent δ", "A local start lies radius · n^−δ from θ*. It is 0 for any other start."),
    "replicate": ("replicate", "Which draw of D_n. It depends only on the seed, n and this number."),
    "decay": ("weight decay", "Training minimises the error plus decay · |θ|² / 2. Only a list of values has it."),
    "d": ("machine size", "The number of parameters."),
    "t": ("epoch", "Passes over D_n; inf is the limit of training."),
    "parameter": ("parameter", "The position in θ."),
    "criterion": ("criterion", "A criterion's label."),
    "rival": ("rival criterion", "The criterion that another is compared with."),
    "condition": ("status", "The name of a status."),
    "quantile": ("quantile", "The share of replicates that lie below."),
    "batch": ("batch", "Replicates are dealt into batches in turn; verdicts resample the batches."),
    "example": ("example", "The position in D_n."),
    "input": ("input", "The column of x."),
}


@dataclass(frozen=True)
class Variable:
    name: str
    long_name: str
    _: KW_ONLY
    description: str
    # Whether it takes knowledge of P, and so is hidden from criteria. θ does, since a local start is placed by θ*.
    needs_population: bool
    dims: tuple[str, ...] = CELL
    dtype: type = np.float64
    # Every study with all these traits stores it. With None, only one whose criteria ask for it does.
    stored_if: tuple[str, ...] | None = None

    def dims_with(self, decay: object) -> tuple[str, ...]:
        """In a study that lists decays, or in one that does not."""
        return (*self.dims[:3], "decay", *self.dims[3:]) if decay and self.dims[:5] == CELL else self.dims

    @property
    def fill_value(self) -> float:
        """What stands where nothing was written."""
        return np.nan if self.dtype is np.float64 else -1


# fmt: off
CURVES = (
    Variable("theta", "parameters θ_t", needs_population=True, stored_if=(), dims=(*CELL, "parameter"),
             description="The machine's parameters; NaN beyond its size, and beyond `keep_theta` replicates."),
    Variable("empirical_error", "empirical error E_n", needs_population=False, stored_if=(),
             description="The mean loss over D_n."),
    Variable("true_error", "true error E", needs_population=True, stored_if=(),
             description="The expected loss under P, by quadrature or over a finite population."),
    Variable("true_zero_one", "true 0-1 error", needs_population=True, stored_if=("labelled",),
             description="The probability of a wrong label."),
    Variable("status", "status", needs_population=False, stored_if=(), dtype=np.int8,
             description="What happened at the checkpoint; see `flag_meanings`."),
    Variable("empirical_zero_one", "empirical 0-1 error", needs_population=False, stored_if=("labelled",),
             description="The share of D_n that is given the wrong label."),
    Variable("complexity", "effective complexity", needs_population=False, stored_if=("curved",),
             description="C(n, d, t), from the Hessian and the gradients on D_n. For Adam it is NaN until t = inf."),
    Variable("control", "control variate", needs_population=True, stored_if=("curved",),
             description="Has mean zero, and cancels the leading noise of E − E_n − complexity when added to it."),
    Variable("true_control", "control variate for E", needs_population=True, stored_if=("curved",),
             description="Has mean zero, and cancels the leading noise of the true error when added to it."),
    Variable("distance", "distance from θ*", needs_population=True, stored_if=("curved",),
             description="|θ_t − θ*(d)|."),
    Variable("worst_gap", "worst gap in the class", needs_population=True, stored_if=("searchable",),
             description="The supremum over the class of true less empirical error."),
    Variable("path_complexity", "path complexity", needs_population=False,
             description="The first-order effect of each example on its own loss, through the whole of training."),
    Variable("path_control", "control variate of the path", needs_population=True, stored_if=("probed",),
             description="E_n − E along the path that training takes without D_n. It has mean zero."),
    Variable("loo_error", "leave-one-out error", needs_population=False,
             description="Estimated with no refitting; inf where the estimate cannot be trusted."),
    Variable("cv_error", "cross-validated error", needs_population=False,
             description="The mean loss of each example when its fold is left out of training."),
    Variable("validation_error", "validation error", needs_population=False,
             description="The mean loss over the validation share of D_n."),
    Variable("test_error", "test error", needs_population=False,
             description="The mean loss over the test share of D_n."),
)
NEVER_STORED = (
    Variable("theta0", "start θ_0", needs_population=True, dims=(*CELL[:-1], "parameter"),
             description="Where descent begins."),
    Variable("x", "inputs", needs_population=False, dims=("replicate", "example", "input"),
             description="The inputs of D_n, as the machines take them."),
    Variable("y", "targets", needs_population=False, dims=("replicate", "example"),
             description="The targets of D_n."),
    Variable("score", "criterion's score", needs_population=False, dims=("d", "t"),
             description="What the criterion minimises; inf where it does not search, or training failed."),
)
# fmt: on
_BY_NAME = {entry.name: entry for entry in (*CURVES, *NEVER_STORED)}
ESTIMATES = ("loo_error", "cv_error", "validation_error", "test_error")
PREFIXES = {
    "folds": " The prefix gives the number of folds.",
    "split": " Of the machine trained on the rest; the prefix gives the validation and test shares in per cent.",
}


def variable(name: str) -> Variable:
    """By its name, which may begin with a measurement's settings, as in `folds5_cv_error`."""
    if note := PREFIXES.get(name[:5]):
        plain = _BY_NAME[name.partition("_")[2]]
        return replace(plain, name=name, description=plain.description + note)
    return _BY_NAME[name]


def stored_by(traits: Collection[str]) -> list[str]:
    """The curves that every study with these traits stores."""
    return [curve.name for curve in CURVES if curve.stored_if is not None and set(curve.stored_if) <= set(traits)]


def is_described(name: str) -> bool:
    return name in COORDINATES or without_prefix(name) in _BY_NAME


# Beside the names above, what the summary, the choices and their tables use, and arguments that levels are given with.
_OTHER_NAMES = """factors series quantity estimate regret remainder difference regular right_size stopping_gain
capped_stopping_gain theta_star first_asymptotic_n loss_per_nat hidden_units d_star has_true_size d_opt d_opt_limit
t_opt t_opt_joint status_count excess_quantile test_estimate vc_bound_broken finite_class_bound_broken chosen_d
chosen_t may_take_no_limit is_refitted may_stop_early sizes_searched baseline_gap
optimism path_remainder decay_opt chosen_decay decays_searched folder claim notes""".split()  # noqa: SIM905
_ENDINGS = ("_se", "_error", "_frequency", "_bias", "_effect", "_support", "_zero_one", "_regret")


def is_reserved(name: str) -> bool:
    """Whether a factor of this name would clash with a dimension or a variable of the results."""
    return is_described(name := name.lower()) or name in _OTHER_NAMES or name.endswith(_ENDINGS)


def factor_attributes(name: str) -> dict[str, Any]:
    return {"long_name": f"factor {name}", "description": "Its levels, from the study's `vary`."}


def plain_names(names: Collection[str]) -> dict[str, str]:
    """For each stored estimate of the error, its name without the prefix, unless another would share that."""
    estimates = {name: without_prefix(name) for name in names if without_prefix(name) in ESTIMATES}
    counts = Counter(estimates.values())
    return {name: plain if counts[plain] == 1 else name for name, plain in estimates.items()}


def without_prefix(name: str) -> str:
    return name.partition("_")[2] if name[:5] in PREFIXES else name


def attributes(name: str) -> dict[str, Any]:
    long_name, description = COORDINATES.get(name) or (variable(name).long_name, variable(name).description)
    about = {"long_name": long_name, "description": description}
    if name != "status":
        return about
    return about | {"flag_values": [int(s) for s in Status], "flag_meanings": " ".join(s.name.lower() for s in Status)}


def describe(dataset: "xr.Dataset") -> "xr.Dataset":
    """Give a long name and a description to each variable that has none."""
    for name, array in dataset.variables.items():
        if "long_name" not in array.attrs:
            array.attrs.update(attributes(str(name)))
    return dataset


def as_dataset(arrays: Mapping[str, Any], coordinates: Mapping[str, Any], without: Collection[str]) -> "xr.Dataset":
    """Arrays that lie over their variables' dimensions, but for those in `without`."""
    import xarray as xr

    dims = {
        name: [dim for dim in variable(name).dims_with("decay" in coordinates) if dim not in without] for name in arrays
    }
    return describe(xr.Dataset({name: (dims[name], values) for name, values in arrays.items()}, coordinates))
