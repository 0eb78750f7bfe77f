"""Any selection of a Dataset, in the shape that tables and figures expect."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from mcsel.base.errors import InputError


def with_dimensions(dataset: xr.Dataset, *names: str) -> xr.Dataset:
    """Each of `names` is a dimension again, even if one value was selected. Numbers ascend; labels keep their order."""
    for name in names:
        if name not in dataset.coords or dataset[name].dims not in ((), (name,)):
            raise InputError(f"the selection has no coordinate '{name}'; select a value or a list, without `drop=True`")
        if dataset[name].size == 0:
            raise InputError(f"the selection holds no value of '{name}'")
        dataset = dataset.drop_duplicates(name) if name in dataset.dims else dataset.expand_dims(name)
        if dataset[name].dtype.kind in "iuf":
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
