"""Every variable and coordinate that mcsel returns or stores, described once."""

import xarray as xr

from mcsel.training.status import Status

MEANINGS: dict[str, tuple[str, str]] = {
    "t": ("epoch", "Steps of descent taken; inf is the limit of training."),
}


def describe(dataset: xr.Dataset) -> xr.Dataset:
    return dataset
