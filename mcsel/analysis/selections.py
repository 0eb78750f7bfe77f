"""Any selection of a Dataset, in the shape that tables and figures expect."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import xarray as xr

from mcsel.base.errors import InputError
from mcsel.base.levels import Levels


def with_dimensions(dataset: xr.Dataset, *names: str) -> xr.Dataset:
    """Each of `names` is a dimension again, even if one value was selected. Numbers ascend; labels keep their order."""
    for name in names:
        if name not in dataset.coords or dataset[name].dims not in ((), (name,)):
            raise InputError(f"the selection has no coordinate '{name}'; select a value or a list, without `drop=True`")
        if dataset[name].size == 0:
            raise InputError(f"the selection holds no value of '{name}'")
        dataset = dataset if name in dataset.dims else dataset.expand_dims(name)
        if not dataset.indexes[name].is_unique:
            dataset = dataset.drop_duplicates(name)
        if dataset[name].dtype.kind in "iuf" and not dataset.indexes[name].is_monotonic_increasing:
            dataset = dataset.sortby(name)
    return dataset


def require_variables(dataset: xr.Dataset, names: Iterable[str]) -> None:
    """Each estimate must be there with its standard error."""
    if absent := [part for name in names for part in (name, f"{name}_se") if part not in dataset]:
        raise InputError(f"the summary has no variable '{absent[0]}'")


def require_values(dataset: xr.Dataset, name: str, wanted: Any) -> list[Any]:
    """One value or several, as a list, if the selection holds them all."""
    values, held = np.atleast_1d(wanted).tolist(), dataset[name].values.tolist()
    if absent := [value for value in values if value not in held]:
        raise InputError(f"the summary has no {name} = {absent[0]}; it has {', '.join(map(str, held))}")
    return values


def factors_of(summary: xr.Dataset) -> list[str]:
    """Those that the selection still has, even if at only one level."""
    return [name for name in np.atleast_1d(summary.attrs.get("factors", [])).tolist() if name in summary.coords]


def conditions_of(summary: xr.Dataset) -> Iterator[tuple[Levels, xr.Dataset]]:
    """Each condition of a selection, as the summary of its own study would be."""
    factors = [name for name in factors_of(summary) if name in summary.dims]
    for place in np.ndindex(*(summary.sizes[name] for name in factors)):
        one = summary.isel(dict(zip(factors, place, strict=True)))
        levels = {name: one[name].item() for name in factors_of(summary)}
        if "factors" not in summary.attrs:
            yield levels, one
        elif all((own := _on_its_own_axes(one)).sizes.values()):
            yield levels, own


def _on_its_own_axes(one: xr.Dataset) -> xr.Dataset:
    """Without the δ, sizes and epochs that only other conditions have, and with its facts as attributes."""
    facts = {
        name: one[name].values.flat[0].item() for name in ("least_error", "d_star", "has_true_size") if name in one
    }
    for dim in ("delta", "decay", "d", "t"):
        witnesses = ("optimal_error", "generalization_error", "excess_error", "size_frequency", "stopping_frequency")
        if name := next((name for name in witnesses if name in one and dim in one[name].dims), None):
            is_there = one[name].variable.notnull().any([other for other in one[name].dims if other != dim]).values
            one = one if is_there.all() else one.isel({dim: is_there})
    if "hidden_units" in one and one.hidden_units.any():
        pairs = zip(np.atleast_1d(one.d), np.atleast_1d(one.hidden_units).tolist(), strict=True)
        facts["widths"] = {str(d): units for d, units in pairs}
    return one.assign_attrs(facts)


def thinned_conditions(summary: xr.Dataset, most: int, keep: str | None = None) -> xr.Dataset:
    """Evenly spaced levels of each factor but `keep`, so few that they cross into at most this many conditions."""
    counts = {name: summary.sizes[name] for name in factors_of(summary) if name in summary.dims and name != keep}
    while math.prod(counts.values()) > max(1, most):
        counts[max(counts, key=counts.__getitem__)] -= 1
    return summary.isel({name: evenly_spaced(range(summary.sizes[name]), count) for name, count in counts.items()})


def evenly_spaced(values: Any, count: int = 3) -> list[Any]:
    """The last value is always among them."""
    values = np.asarray(values)
    return values[np.unique(np.linspace(len(values) - 1, 0, count).round().astype(int))].tolist()
