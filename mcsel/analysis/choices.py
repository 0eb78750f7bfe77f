"""Every replicate's choice, for every criterion."""

from os import PathLike

import numpy as np
import xarray as xr

from mcsel.analysis.aggregation import spans
from mcsel.analysis.combining import stacked
from mcsel.analysis.statistics import described
from mcsel.base.variables import describe
from mcsel.storage.blocks import require_finished
from mcsel.storage.folder import Folder
from mcsel.storage.stored_study import StoredCondition, StoredStudy

DIMS = ("n", "delta", "replicate", "criterion")
CHOICES = {
    "chosen_d": ("chosen size", "The size that the criterion chooses."),
    "chosen_t": ("chosen epoch", "The epoch that it chooses; inf is the limit of training."),
    "chosen_decay": ("chosen decay", "The weight decay that it chooses, where the study lists several."),
    "true_error": ("true error of the choice", "For a hold-out with no refit, of the machine that it did train."),
    "excess_error": ("excess error of the choice", "Its mean over the replicates is the summary's `excess_error`."),
    "status": ("status of the choice", "As in the trace. A failed fit is chosen only if every candidate failed."),
}


def open_choices(folder: str | PathLike[str]) -> xr.Dataset:
    """`chosen_d`, `chosen_t`, `true_error`, `excess_error` and `status`, over (n, delta, replicate, criterion).

    Any factors come first. These are the choices behind the summary: unlike an argmin of the trace, they pass over
    failed fits and keep to each criterion's own candidates. A study's own classes are run to find them.
    """
    stored = StoredStudy.read(Folder(folder))
    require_finished(stored.folder, stored.plan)
    choices = stacked(stored.plan, [_choices(condition) for condition in stored.conditions])
    return describe(choices).assign_attrs(title=stored.plan.name)


@np.errstate(all="ignore")
def _choices(stored: StoredCondition) -> xr.Dataset:
    study = stored.study
    shape = len(study.n), len(study.delta), study.replicates, len(study.criteria)
    kinds: dict[str, type] = {"chosen_d": int, "status": np.int8}
    arrays: dict[str, np.ndarray] = {name: np.empty(shape, kinds.get(name, float)) for name in CHOICES}
    for row, n in enumerate(study.n):
        for span in spans(stored, n, range(study.replicates)):
            (decays, sizes, times), error = span.choices, span.chosen_error
            found = (
                span.d[sizes],
                span.t[times],
                np.take(study.decays, decays),
                error,
                error - stored.plan.least_error,
                span.at(span.chosen_cells, "status"),
            )
            for array, values in zip(arrays.values(), found, strict=True):
                array[row, :, span.replicates.start : span.replicates.stop] = values.swapaxes(0, 1)
    coordinates = {"n": study.n, "delta": study.delta, "replicate": np.arange(study.replicates)}
    variables = {
        name: described(DIMS, values, *CHOICES[name])
        for name, values in arrays.items()
        if study.decay or name != "chosen_decay"
    }
    return xr.Dataset(variables, coordinates | {"criterion": np.array(study.labels, object)})
