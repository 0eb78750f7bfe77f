"""The conditions' datasets as one, whose leading dimensions are the factors."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from mcsel.analysis.statistics import described
from mcsel.analysis.summary import estimate
from mcsel.base.arrays import Floats, nonfinite_to_inf
from mcsel.base.levels import as_coordinate
from mcsel.base.variables import factor_attributes
from mcsel.storage.plan import Plan, as_good

# Attributes of one condition's summary, which become variables over the factors.
FACTS = {
    "least_error": "What the excess error is measured from.",
    "d_star": "The smallest size with the least true error.",
    "has_true_size": "1 if one of the sizes is known to be as good as any function.",
}
PAIRED_VALUES = 2**24


def paired_replicates(plan: Plan) -> int:
    """How many replicates' excess errors are held, to measure the correlation between conditions."""
    each = len(plan.conditions) * len(plan.n_order) * len(plan.axes[-1].delta) * len(plan.shared["criteria"])
    return max(256, PAIRED_VALUES // each) if plan.factors else 0


def stacked(plan: Plan, datasets: Sequence[xr.Dataset]) -> xr.Dataset:
    """Where a condition lacks a δ, a size, an epoch or a variable, numbers are NaN, and counts and flags are 0."""
    if not plan.factors:
        return datasets[0]
    levels, union, first = plan.levels, plan.axes[-1], datasets[0]
    shape = tuple(map(len, levels.values()))
    variables: dict[Any, xr.Variable] = {}
    for place, condition, dataset in zip(np.ndindex(shape), plan.conditions, datasets, strict=True):
        is_padded = not condition.has_axes_of(union)
        for name, part in dataset.variables.items():
            if name in dataset.dims:
                continue
            fill = np.nan if part.dtype.kind == "f" else 0
            values = condition.moved(part.values, list(map(str, part.dims)), union, fill) if is_padded else part.values
            if name not in variables:
                room = np.full(shape + values.shape, fill, values.dtype)
                variables[name] = xr.Variable((*levels, *part.dims), room, part.attrs)
            variables[name].values[place] = values
    coordinates = {dim: union.coordinates.get(str(dim), first[dim].values) for dim in first.coords}
    factors = {factor: (factor, as_coordinate(listed), factor_attributes(factor)) for factor, listed in levels.items()}
    return xr.Dataset(variables, factors | coordinates, {"factors": list(levels)})


def combined(plan: Plan, summaries: Sequence[xr.Dataset], excesses: Sequence[Floats]) -> xr.Dataset:
    """`excesses` are the first replicates' excess errors in each condition, over (n, replicate, delta, criterion)."""
    if not plan.factors:
        return summaries[0]
    summary, factors = stacked(plan, summaries), list(plan.levels)
    shape = summary.excess_error.shape[: len(factors)]
    for name, about in FACTS.items():
        if name not in summaries[0].attrs:
            continue
        values = np.reshape([each.attrs[name] for each in summaries], shape)
        summary[name] = described(factors, values, name.replace("_", " "), about)
    about = "Its least_error, less the least of any condition with the same problem and loss."
    summary["baseline_gap"] = described(factors, np.reshape(_baseline_gaps(plan), shape), "baseline gap", about)
    if any(condition.widths for condition in plan.conditions):
        units = [
            each.moved(np.array(each.widths or [0] * len(each.d)), ["d"], plan.axes[-1], 0) for each in plan.conditions
        ]
        about = "Of the network of this size; 0 for any other machine."
        summary["hidden_units"] = described([*factors, "d"], np.reshape(units, (*shape, -1)), "hidden units", about)
    return summary.assign(_effects(plan, summary, excesses)).assign_attrs(
        replicates=plan.replicates, meanings=summaries[0].attrs["meanings"]
    )


def _baseline_gaps(plan: Plan) -> list[float]:
    """Conditions that differ only in their machines or training should be measured from one least error."""
    tasks = [json.dumps([each.study["problem"], each.study["loss"]]) for each in plan.conditions]
    least = dict.fromkeys(tasks, np.inf)
    for task, condition in zip(tasks, plan.conditions, strict=True):
        least[task] = min(least[task], condition.least_error)
    pairs = ((each.least_error, least[task]) for task, each in zip(tasks, plan.conditions, strict=True))
    return [0 if as_good(own, best) else own - best for own, best in pairs]


@np.errstate(all="ignore")
def _effects(plan: Plan, summary: xr.Dataset, excesses: Sequence[Floats]) -> dict[str, xr.Variable]:
    """Each level's excess error less the first level's, paired by replicate.

    A condition that lacks a δ stands there at its largest, so that one start can be compared with another.
    """
    mean, error, deltas = (
        (summary.excess_error + summary.baseline_gap).values,
        summary.excess_error_se.values,
        plan.axes[-1].delta,
    )
    own = np.array([[each.delta.index(x) if x in each.delta else -1 for x in deltas] for each in plan.conditions])
    samples = np.array([excess[:, :, rows].transpose(3, 0, 2, 1) for excess, rows in zip(excesses, own, strict=True)])
    samples = samples.reshape(*mean.shape, -1)
    standard = (samples - samples.mean(-1, keepdims=True)) / samples.std(-1, keepdims=True)
    is_absent = np.isnan(mean)
    largest = (len(deltas) - 1 - (~is_absent)[..., ::-1].argmax(-1))[..., None]
    mean, error = (np.where(is_absent, np.take_along_axis(values, largest, -1), values) for values in (mean, error))
    effects: dict[str, xr.Variable] = {}
    for axis, factor in enumerate(plan.levels):
        first_mean, first_error = mean.take([0], axis), error.take([0], axis)
        # 2(1 − correlation), in a form that keeps its digits when the correlation is near 1.
        apart = np.nan_to_num((standard - standard.take([0], axis)).var(-1), nan=2)
        paired = np.sqrt((error - first_error) ** 2 + apart * error * first_error)
        parts = [nonfinite_to_inf(mean - first_mean), nonfinite_to_inf(paired)]
        for part in parts:
            part[(slice(None),) * axis + (0,)] = 0
            part[is_absent] = np.nan
        about = (
            f"The excess error less that at the first level of {factor}, paired by replicate, with baseline_gap added."
        )
        dims = list(map(str, summary.excess_error.dims))
        effects |= estimate(f"{factor}_effect", dims, parts[0], parts[1], f"effect of {factor}", about)
    return effects
