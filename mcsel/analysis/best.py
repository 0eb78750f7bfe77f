"""The best fixed candidates, which are what Criterion O estimates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcsel.analysis.tally import Tally
from mcsel.base.arrays import Floats, Integers, first_minimum, nonfinite_to_inf

DESCRIPTION = "Where the expected true error is least. Its standard error is inf if resamples differ about t = inf."


class Best(NamedTuple):
    dims: tuple[str, ...]
    value: Floats
    standard_error: Floats  # by the bootstrap
    support: Floats  # the share of resamples that pick the same value
    long_name: str
    description: str = DESCRIPTION


@np.errstate(invalid="ignore")
def best_candidates(true_error: Tally, d: Integers, t: Floats) -> dict[str, Best]:
    def best_cell(error: Floats) -> Integers:
        return first_minimum(error.reshape(*error.shape[:-2], -1))

    finders: dict[str, tuple[tuple[str, ...], Callable[[Floats], Any], str]] = {
        "t_opt": (("delta", "d"), lambda error: t[first_minimum(error)], "best fixed epoch for each size"),
        "d_opt_limit": (("delta",), lambda error: d[first_minimum(error[..., -1])], "best fixed size at t = inf"),
        "d_opt": (("delta",), lambda error: d[best_cell(error) // len(t)], "size of the best fixed (d, t)"),
        "t_opt_joint": (("delta",), lambda error: t[best_cell(error) % len(t)], "epoch of the best fixed (d, t)"),
    }
    resampled: dict[str, list[Floats]] = {name: [] for name in finders}
    for draws in true_error.resamples(np.random.default_rng(0))[:4]:
        error = true_error.pooled(draws)[0]
        for name, (_, find, _) in finders.items():
            resampled[name].append(find(error))
    best: dict[str, Best] = {}
    for name, (dims, find, long_name) in finders.items():
        value, picks = find(true_error.pooled()[0]).astype(float), np.concatenate(resampled[name])
        support = (picks == value).mean(0)
        standard_error = np.where((support == 1) & (true_error.replicates > 1), 0, nonfinite_to_inf(picks.std(0)))
        best[name] = Best(dims, value, standard_error, support, long_name)
    return best
