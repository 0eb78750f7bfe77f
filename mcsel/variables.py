"""The coordinates and per-replicate variables that mcsel returns or stores, each described once."""

from typing import TYPE_CHECKING, Any

from mcsel.training.status import Status

if TYPE_CHECKING:
    import xarray as xr

CELL = ("n", "delta", "replicate", "d", "t")

COORDINATES = {
    "n": ("sample size", "The number of examples in D_n."),
    "delta": ("start exponent δ", "A local start lies radius · n^−δ from θ*. It is 0 for any other start."),
    "replicate": ("replicate", "Which draw of D_n. It depends only on the seed, n and this number."),
    "d": ("machine size", "The number of parameters."),
    "t": ("epoch", "Steps of descent taken; inf is the limit of training."),
    "parameter": ("parameter", "The position in θ."),
    "criterion": ("criterion", "A criterion's label."),
    "rival": ("rival criterion", "The criterion that another is compared with."),
    "condition": ("status", "The name of a status."),
    "quantile": ("quantile", "The share of replicates that lie below."),
    "batch": ("batch", "Replicates are dealt into batches in turn; verdicts resample the batches."),
    "example": ("example", "The position in D_n."),
    "input": ("input", "The column of x."),
}
CURVES = {
    "theta": ("parameters θ_t", "The machine's parameters; NaN beyond its size, and beyond `keep_theta` replicates."),
    "empirical_error": ("empirical error E_n", "The mean loss over D_n."),
    "true_error": ("true error E", "The expected loss under P, by quadrature or over a finite population."),
    "complexity": ("effective complexity C", "C(n, d, t), from the Hessian and the gradients on D_n."),
    "control": ("control variate", "Has mean zero, and cancels the leading noise of E − E_n − C when added to it."),
    "status": ("status", "What happened at the checkpoint; see `flag_meanings`."),
    "distance": ("distance from θ*", "|θ_t − θ*(d)|."),
    "empirical_zero_one": ("empirical 0-1 error", "The share of D_n that is given the wrong label."),
    "true_zero_one": ("true 0-1 error", "The probability of a wrong label."),
    "worst_gap": ("worst gap in the class", "The supremum over the class of true less empirical error."),
    "theta0": ("start θ_0", "Where descent begins."),
    "x": ("inputs", "The inputs of D_n, as the machines take them."),
    "y": ("targets", "The targets of D_n."),
    "score": ("criterion's score", "What the criterion minimises; inf where it does not search, or training failed."),
    "loo_error": ("leave-one-out error", "Estimated with no refitting; inf where the estimate cannot be trusted."),
    "cv_error": ("cross-validated error", "The mean loss of each example when its fold is left out of training."),
    "validation_error": ("validation error", "The mean loss over the validation share of D_n."),
    "test_error": ("test error", "The mean loss over the test share of D_n."),
}
PREFIXES = {
    "folds": " The prefix gives the number of folds.",
    "split": " Of the machine trained on the rest; the prefix gives the validation and test shares in per cent.",
}


def _unprefixed(name: str) -> str:
    return name.partition("_")[2] if name[:5] in PREFIXES else name


def is_described(name: str) -> bool:
    return _unprefixed(name) in COORDINATES | CURVES


def attributes(name: str) -> dict[str, Any]:
    note = PREFIXES.get(name[:5], "")
    long_name, description = (COORDINATES | CURVES)[_unprefixed(name)]
    about = {"long_name": long_name, "description": description + note}
    if name != "status":
        return about
    return about | {"flag_values": [int(s) for s in Status], "flag_meanings": " ".join(s.name.lower() for s in Status)}


def describe(dataset: "xr.Dataset") -> "xr.Dataset":
    """Give a long name and a description to each variable that has none."""
    for name, variable in dataset.variables.items():
        if "long_name" not in variable.attrs:
            variable.attrs.update(attributes(str(name)))
    return dataset
