"""The best fixed candidates, which are what Criterion O estimates."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mcsel.analysis.tally import Tally, resamples
from mcsel.base.arrays import Floats, Integers, first_minimum, nonfinite_to_inf

DESCRIPTION = "Where the expected true error is least. Its standard error is inf if resamples differ about t = inf."


class Best(NamedTuple):
    dims: tuple[str, ...]
    value: Floats
    standard_error: Floats  # by the bootstrap
    support: Floats  # the share of resamples that pick the same value
    long_name: str
    description: str = DESCRIPTION


@lru_cache(maxsize=4)
def _resamples(is_filled: tuple[bool, ...]) -> list[Floats]:
    return resamples(np.array(is_filled), np.random.default_rng(0))[:4]


@np.errstate(invalid="ignore")
def best_candidates(true_error: Tally, decay: list[float], d: Integers, t: Floats) -> dict[str, Best]:
    """The tally has an axis for the decays only if they are listed."""
    axes = [np.array(decay)] * bool(decay) + [d, t]

    def best_cell(error: Floats, count: int = len(axes)) -> list[Floats]:
        """Its value on each of the first axes, which are the last of `error`."""
        cell = first_minimum(error.reshape(*error.shape[:-count], -1))
        return [axis[k] for axis, k in zip(axes, np.unravel_index(cell, error.shape[-count:]), strict=False)]

    by_size = ("delta", *["decay"] * bool(decay), "d")
    finders: dict[str, tuple[tuple[str, ...], Callable[[Floats], Any], str]] = {
        "t_opt": (by_size, lambda error: t[first_minimum(error)], "best fixed epoch for each size"),
        "d_opt_limit": (
            ("delta",),
            lambda error: best_cell(error[..., -1], len(axes) - 1)[-1],
            "best fixed size at the last t",
        ),
        "d_opt": (("delta",), lambda error: best_cell(error)[-2], "size of the best fixed candidate"),
        "t_opt_joint": (("delta",), lambda error: best_cell(error)[-1], "epoch of the best fixed candidate"),
    }
    if decay:
        finders["decay_opt"] = ("delta",), lambda error: best_cell(error)[0], "decay of the best fixed candidate"
    resampled: dict[str, list[Floats]] = {name: [] for name in finders}
    for draws in _resamples(tuple(true_error.count > 0)):
        error = true_error.pooled(draws)[0]
        for name, (_, find, _) in finders.items():
            resampled[name].append(find(error))
    best, mean = dict[str, Best](), true_error.pooled()[0]
    for name, (dims, find, long_name) in finders.items():
        value, picks = find(mean).astype(float), np.concatenate(resampled[name])
        support = (picks == value).mean(0)
        standard_error = np.where((support == 1) & (true_error.replicates > 1), 0, nonfinite_to_inf(picks.std(0)))
        best[name] = Best(dims, value, standard_error, support, long_name)
    return best
